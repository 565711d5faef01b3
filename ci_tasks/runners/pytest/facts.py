"""The facts about every Python file in a checkout, remembered by blob id."""

from pathlib import Path

from ci_tasks.selector.python import scan
from ci_tasks.selector.python.scan import Facts
from ci_tasks.system import cache
from ci_tasks.system.git import Repo

LARGEST_TEXT = 1_000_000  # bytes of a page or a settings file that are searched for names


def of_modules(repo: Repo, *, examples: bool) -> dict[str, Facts]:
    name = "imports-with-examples" if examples else "imports"
    remembered = cache.load(repo.root, name, scan.VERSION) or {}
    blobs = {path: blob for path, blob in repo.tree.blobs.items() if path.endswith(".py")}
    found = {}
    for path, blob in blobs.items():
        found[path] = Facts(*remembered[blob]) if blob in remembered else _scanned(repo.root / path, examples)
    readable = {blob: found[path] for path, blob in blobs.items() if blob and found[path] is not scan.UNREADABLE}
    if not readable.keys() <= remembered.keys():
        cache.store(repo.root, name, scan.VERSION, readable)
    return found


def of_text(path: Path) -> Facts:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            text = file.read(LARGEST_TEXT + 1)
    except OSError:
        return scan.UNREADABLE
    return scan.scan_text(text) if len(text) <= LARGEST_TEXT else scan.UNREADABLE


def _scanned(path: Path, examples: bool) -> Facts:
    try:
        return scan.scan(path.read_bytes(), examples)
    except OSError:
        return scan.UNREADABLE
