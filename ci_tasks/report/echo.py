"""Shows a log while it is being written."""

from dataclasses import dataclass
from pathlib import Path

from ci_tasks.report.terminal import Terminal
from ci_tasks.report.text import clipped


@dataclass
class Echo:
    terminal: Terminal
    log: Path
    label: str = ""  # starts each line, where several logs are shown together
    shown: int = 0  # bytes

    def catch_up(self, *, ended: bool) -> None:
        """Half a line waits for its other half, unless the writer has ended."""
        try:
            with self.log.open("rb") as file:
                file.seek(self.shown)
                new = file.read()
        except FileNotFoundError:  # it has not started, or is no command
            return
        if new := new if ended else new[: new.rfind(b"\n") + 1]:
            self.shown += len(new)
            for line in clipped(new.decode(errors="replace")).split("\n"):
                self.terminal.say((self.label, "dim"), line.removesuffix("\r"))
