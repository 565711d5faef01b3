"""The comparison as one SVG: a bar for each tool's share of the suite, beside the faults that it let through."""

ROW, LEFT, SCALE = 34, 150, 3.6  # pixels: of a row, before the bars, for one percent


def svg(totals, faults):
    rows = []
    for number, (tool, (missed, share)) in enumerate(totals.items()):
        top, colour = 44 + number * ROW, "#c8442f" if missed else "#2a7f4f"
        rows += [
            f'<text x="{LEFT - 10}" y="{top + 16}" text-anchor="end">{tool}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{share * SCALE:.0f}" height="22" fill="{colour}"/>',
            f'<text x="{LEFT + share * SCALE + 8:.0f}" y="{top + 16}">{share:.0f}%, {len(missed)} let through</text>',
        ]
    size = f'width="660" height="{54 + len(totals) * ROW}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14" fill="#222">',
            f'<rect {size} fill="#fff"/>',
            f'<text x="12" y="26" font-weight="bold">Share of suite time selected, over {faults} faults</text>',
            *rows,
            "</svg>\n",
        ]
    )
