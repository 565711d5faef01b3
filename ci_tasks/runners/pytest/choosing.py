"""How pytest is told to run tests that the gates leave alone."""

import itertools
import posixpath
from collections.abc import Collection, Sequence

NEVER_TESTS = ("conftest.py", "__init__.py", "noxfile.py", "setup.py")


def unit(name: str, known: Collection[str]) -> str | None:
    path = name.partition("::")[0]
    return path if path in known or (path.endswith(".py") and posixpath.basename(path) not in NEVER_TESTS) else None


def arguments(root: str, files: Collection[str], marker: str) -> list[str]:
    """The last -m wins, and a named file is collected whatever testpaths and python_files say."""
    return ["-m", marker, *(f"./{posixpath.relpath(file, root or '.')}" for file in sorted(files))]


def without_files(args: Sequence[str]) -> list[str]:
    """What is left to put before one test's id."""
    pairs = itertools.pairwise(["", *args])
    return [word for before, word in pairs if before.startswith("-") or not word.startswith("./")]
