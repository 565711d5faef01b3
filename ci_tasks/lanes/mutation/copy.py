"""A temporary checkout of the project as it is on disk: the only place where a mutant is ever written."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ci_tasks.errors import GateError
from ci_tasks.lanes.mutation.model import Mutant
from ci_tasks.project import Project
from ci_tasks.system import scratch

# Python trusts a .pyc whose source has the same size and the same second, so each text gets a second of its own.
_seconds = itertools.count(1_000_000_000)


@contextlib.contextmanager
def of(project: Project, folder: Path) -> Iterator[Project]:
    repo = project.repo
    repo.sweep_worktrees()
    with repo.worktree(repo.head, folder) as root:
        root.mkdir(parents=True, exist_ok=True)
        for path in sorted(repo.uncommitted):
            _bring(repo.root / path, root / path, folder)
        yield Project.at(root)


def _bring(source: Path, target: Path, checkout: Path) -> None:
    """A folder, as of a submodule, is left as it was committed."""
    if not target.parent.resolve().is_relative_to(checkout):  # behind a link that has just been brought
        return
    if target.is_symlink() or target.is_file():
        target.unlink()
    if source.is_symlink() or source.is_file():
        scratch.remove(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target, follow_symlinks=False)


@contextlib.contextmanager
def mutated(root: Path, mutant: Mutant) -> Iterator[None]:
    file = root / mutant.path
    original = file.read_bytes()
    if original.splitlines() != mutant.source.splitlines():  # or the tests would fail for what else differs
        raise GateError(f"{mutant.path} has changed since the lane started. Run it again.")
    try:
        _write(file, mutant.text)
        yield
    finally:
        _write(file, original)


def _write(file: Path, text: bytes) -> None:
    file.write_bytes(text)
    os.utime(file, (second := next(_seconds), second))
