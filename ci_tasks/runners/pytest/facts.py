"""The facts about every Python file in a checkout, remembered by blob id."""

import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ci_tasks.errors import GateError
from ci_tasks.selector.python import scan
from ci_tasks.selector.python.scan import Facts
from ci_tasks.system import cache, machine, process
from ci_tasks.system.git import Repo

WORTH_A_PROCESS = 150  # files to scan
LARGEST_TEXT = 1_000_000  # bytes of a page or a settings file that are searched for names


def of_modules(repo: Repo, *, examples: bool) -> dict[str, Facts]:
    name = "imports-with-examples" if examples else "imports"
    remembered = cache.load(repo.root, name, scan.VERSION) or {}
    blobs = {path: blob for path, blob in repo.tree.blobs.items() if path.endswith(".py")}
    found = {path: Facts(*remembered[blob]) for path, blob in blobs.items() if blob in remembered}
    scanned = _scan([path for path in blobs if path not in found], repo.root, examples)
    found |= scanned
    if any(blobs[path] and facts != scan.UNREADABLE for path, facts in scanned.items()):
        readable = {blob: found[path] for path, blob in blobs.items() if blob and found[path] != scan.UNREADABLE}
        cache.store(repo.root, name, scan.VERSION, readable)
    return found


def of_text(path: Path) -> Facts:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            text = file.read(LARGEST_TEXT + 1)
    except OSError:
        return scan.UNREADABLE
    return scan.scan_text(text) if len(text) <= LARGEST_TEXT else scan.UNREADABLE


def _scan(paths: Sequence[str], root: Path, examples: bool) -> dict[str, Facts]:
    count = min(machine.cores(), len(paths) // WORTH_A_PROCESS)
    if count < 2:
        return {path: scan.scan_file(str(root / path), examples) for path in paths}
    from ci_tasks.system import threads

    def scan_apart(share: Sequence[str]) -> dict[str, Facts]:
        done = process.capture([sys.executable, "-IS", scan.__file__], root, stdin=json.dumps([share, examples]))
        if done.code:
            raise GateError("The project's files could not be scanned. Run the gate again.", done.stderr)
        return {path: Facts(*facts) for path, facts in zip(share, json.loads(done.stdout), strict=True)}

    shares = threads.side_by_side([partial(scan_apart, paths[start::count]) for start in range(count)])
    return {path: facts for share in shares for path, facts in share.items()}
