"""Watches whose code a run really used, so that a probe can prove that it was the base's."""

from __future__ import annotations

import filecmp
import os
import re
import site
import sys
from collections.abc import Iterator
from typing import Any

import pytest

from .orders import Orders

SPAWNING = {"subprocess.Popen", "os.exec", "os.posix_spawn", "os.spawn", "os.system"}
TOOLS_OWN = re.compile(r"(?:^|/)(?:\.[^/]+|__pycache__|[^/]+\.egg-info)/")  # caches and metadata
NOT_THE_COMMIT = "The run proves nothing of this commit: {}. Keep your own checkout out of the tests' reach."


class Proof:
    def __init__(self, orders: Orders, path_at_start: list[str]) -> None:
        self._orders, self._path = orders, path_at_start
        self._head = orders["head"] and os.path.join(orders["head"], "")
        # These may lie in a checkout without being its code.
        foreign = {sys.prefix, sys.base_prefix, site.getusersitepackages(), os.path.dirname(os.path.dirname(__file__))}
        self._not_code = (*(os.path.join(os.path.realpath(folder), "") for folder in foreign), orders["sharding"])
        self._not_code = tuple(path for path in self._not_code if not (self._head or orders.project).startswith(path))
        self._opened: set[str] = set()
        self._children: list[tuple[str, Any]] = []  # command line, and the PYTHONPATH that it was given
        self._focused = orders["tests"] is not None  # a retry or a probe, where a promotion runs a whole suite
        if self._focused or self._head:
            sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(args[0], str) and not args[2] & (os.O_WRONLY | os.O_CREAT):
            self._opened.add(
                args[0]
                if args[0].startswith(os.sep)
                else os.path.join(self._orders.project, self._orders["root"], args[0])
            )
        elif event in SPAWNING:
            given = os.environ if event == "os.system" or args[-1] is None else args[-1]
            self._children.append((repr(args[:-1] or args), given.get("PYTHONPATH")))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        doubts = list(self._stale_copies())
        if self._focused or self._head:
            files = {name: _file_of(module) for name, module in list(sys.modules.items())}
            loaded = {name: os.path.realpath(path) for name, path in files.items() if path}
            self._orders.tell(
                "notes", spawned=bool(self._children), sources=self._sources(loaded), read=self._read(loaded)
            )
            wording = "{}" if self._focused else NOT_THE_COMMIT
            doubts += map(wording.format, self._leaks(loaded)) if self._head else ()
        if doubts:
            self._orders.tell("problem", message=doubts[0])

    def _stale_copies(self) -> Iterator[str]:
        """Changed modules that came from an installed copy with other contents."""
        for name, path in self._orders["watched"].items():
            used, own = _file_of(sys.modules.get(name)), self._orders.project + path
            is_installed = used.endswith(".py") and f"-packages{os.sep}" in used
            if is_installed and os.path.exists(own) and not filecmp.cmp(used, own, shallow=False):
                yield f"{name} was loaded from {used}, an old copy of {path}. Install the project as editable."

    def _leaks(self, loaded: dict[str, str]) -> Iterator[str]:
        base, head, changed = self._orders.project, self._head, set(self._orders["changed"])
        for path in loaded.values():
            if path.startswith(head) and not path.startswith(self._not_code):
                yield f"it loaded {path[len(head) :]} from the head checkout"
        for path in sorted(map(os.path.realpath, list(self._opened))):
            if path.startswith(head) and path[len(head) :] in changed and not path.startswith(self._not_code):
                yield f"it read {path[len(head) :]} from the head checkout"
            name = path[len(base) :]
            is_cache = name.endswith(".pyc") or ".pytest_cache" in name
            is_absent = path.startswith(base) and not is_cache and not os.path.exists(path)
            if self._focused and is_absent and name not in changed and os.path.isfile(head + name):
                yield f"it looked for {name}, which git ignores and so a fresh checkout lacks"
        if not sys.prefix.startswith(os.path.dirname(self._orders["temporary"])):  # head's environment
            for command, search_path in self._children:
                isolated = base.rstrip(os.sep) not in (search_path or "") or "'-I'" in command or "'-E'" in command
                if isolated and ("python" in command or os.path.dirname(sys.executable) in command):
                    yield "it started a Python process that would import head's code"

    def _read(self, loaded: dict[str, str]) -> list[str]:
        """The project's files that this run imported, opened, or named to another process."""
        start = self._orders.project + self._orders["root"]
        named = [os.path.join(start, word) for line, _ in self._children for word in re.findall("[^']+", line)]
        paths = {*loaded.values(), *map(os.path.abspath, [*self._opened, *named])}
        own = (path for path in paths if path.startswith(self._orders.project) and not path.startswith(self._not_code))
        names = (self._orders.relative(path) for path in own if os.path.isfile(path))
        return sorted(name for name in names if not TOOLS_OWN.search(name))

    def _sources(self, loaded: dict[str, str]) -> list[str]:
        """The project's folders that are on the import path, or that an editable install's finder serves."""
        folders = [os.path.realpath(entry) for entry in self._path]
        for name, path in loaded.items():
            stem = os.path.dirname(path) if os.path.basename(path) == "__init__.py" else os.path.splitext(path)[0]
            if stem.endswith(ending := os.sep + name.replace(".", os.sep)):
                folders.append(stem[: -len(ending)])
        inside = [os.path.join(folder, "") for folder in dict.fromkeys(folders)]
        project = self._orders.project
        return [
            folder[len(project) :]
            for folder in inside
            if folder.startswith(project) and not folder.startswith(self._not_code)
        ]


def _file_of(module: object) -> str:
    try:
        path = object.__getattribute__(module, "__dict__").get("__file__")  # without waking a lazy module
    except AttributeError:
        return ""
    return path if isinstance(path, str) else ""
