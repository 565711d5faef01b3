"""When a probe may use head's environment, and how it then comes to import the base's code."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from ci_tasks.config import Settings
from ci_tasks.runners.model import Run
from ci_tasks.runners.pytest import digests, install
from ci_tasks.system.environment import Environment, Venv
from ci_tasks.system.git import Repo


def lacking(base: Repo, base_settings: Settings, head: Repo, head_settings: Settings) -> str | None:
    """What head's environment cannot give the base."""
    if digests.dependencies(base, base_settings.install) != digests.dependencies(head, head_settings.install):
        return "dependencies"
    return "native sources" if digests.native(base) != digests.native(head) else None


def may_leak(venv: Venv, retry: Run) -> bool:
    """Whether a search path might not be enough: the install copied or built files, or the test starts processes."""
    stamp = install.read_stamp(venv)
    return not stamp or stamp["copied"] or bool(stamp["built"] or retry.notes.get("spawned"))


def sources(retry: Run) -> list[str]:
    """The project's folders that head imported from."""
    return [*cast(list[str], retry.notes.get("sources", [])), "src"]


def moved(environment: Environment, head: Path, base: Path, folders: Sequence[str] = ()) -> Environment:
    """With the base's folders on the import path, also in place of any of head's that the user put there."""
    entries = [Path(entry) for entry in environment.variables.get("PYTHONPATH", "").split(os.pathsep) if entry]
    for number, entry in enumerate(entries):
        if entry.is_absolute() and entry.resolve().is_relative_to(head):
            entries[number] = base / entry.resolve().relative_to(head)
    found = [base / folder for folder in folders if (base / folder).is_dir()]
    return environment.updated({"PYTHONPATH": os.pathsep.join(map(str, dict.fromkeys([*entries, *found])))})
