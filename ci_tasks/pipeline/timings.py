"""How long each test took when it last ran. They only ever balance shards."""

from collections.abc import Iterable
from pathlib import Path

from ci_tasks.runners.model import Result
from ci_tasks.sharding import Timings
from ci_tasks.system import cache

NAME, VERSION = "timings", 1


def load(root: Path) -> Timings:
    return cache.load(root, NAME, VERSION) or {}


def of(results: Iterable[Result]) -> Timings:
    found: dict[str, dict[str, float]] = {}
    for result in results:
        found.setdefault(result.file, {})[result.test] = round(result.seconds, 4)
    return found


def remember(root: Path, measured: Timings, *, whole_files: bool) -> None:
    """Where whole files ran, the tests that they no longer have are forgotten."""
    known = {file: tests for file, tests in load(root).items() if (root / file).exists()}
    for file, tests in measured.items():
        known[file] = tests if whole_files else {**known.get(file, {}), **tests}
    cache.store(root, NAME, VERSION, known)
