"""A run's temporary folder. It is locked while in use, so a later run can tell that its owner was killed."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ci_tasks.errors import GateError

PREFIX = "ci-tasks-run-"
IN_USE = "in-use.lock"


@contextlib.contextmanager
def folder() -> Iterator[Path]:
    from filelock import FileLock

    for other in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with contextlib.suppress(GateError, OSError):  # it may be another user's
            if (other / "started").exists() and is_abandoned(other):
                remove(other)
    path = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
    path.chmod(0o711)  # a service may drop to another user, as PostgreSQL must under root
    try:
        with FileLock(path / IN_USE):
            (path / "started").touch()
            yield path
    finally:
        remove(path)


def is_abandoned(path: Path) -> bool:
    from filelock import FileLock

    if not path.name.startswith(PREFIX):
        return False
    if not path.exists():
        return True
    try:
        with FileLock(path / IN_USE, blocking=False):
            return True
    except OSError:
        return False


def remove(path: Path) -> None:
    if path.is_symlink():
        return
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    try:  # tests leave read-only folders, and git read-only files
        for parent, folders, files in os.walk(path):
            for entry in (Path(parent, name) for name in folders + (files if os.name == "nt" else [])):
                if not entry.is_symlink():
                    entry.chmod(0o700)
        shutil.rmtree(path)
    except OSError as error:
        raise GateError(f"{path} could not be removed: {error.strerror}. Delete it by hand.") from None
