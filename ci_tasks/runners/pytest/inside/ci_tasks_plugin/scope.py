"""Keeps this process to its own share of the tests."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from .orders import Orders


class Scope:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._sharding = sharding = _load("ci_tasks_plugin.sharding", orders["sharding"])
        self._claims = [sharding.Claim(**claim) for claim in orders["claims"]]
        self._deals = [(sharding.Deal(**deal), index) for deal, index in orders["deals"]]
        self._shares: list[dict[str, set[str]]] = [{"owned": set(), "elsewhere": set()} for _ in self._deals]
        self._leave_out = set(orders["leave_out"])
        self._files = None if orders["files"] is None else set(orders["files"])
        self._other_roots = {claim.root for claim in self._claims if claim.root.startswith(orders["root"])} - {
            orders["root"]
        }
        self._ids: dict[pytest.Item, str] = {}

    # A wrapper, because a conftest's answer comes before a plugin's, and some insist on collecting.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, Any, None]:
        """Only saves time: files that are named on the command line never come here."""
        answer = yield
        path = self._orders.relative(collection_path)
        unwanted = collection_path.name != "__init__.py" and not self._is_wanted(path) and collection_path.is_file()
        if self._orders["unfiltered"] and collection_path.is_dir():  # as if the files were named: no other conftest
            unwanted = not any(file.startswith(f"{path}/") for file in self._files or ())
        if unwanted or path in (".nox", "noxfile.py") or path in self._other_roots:
            answer.force_result(True)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._ids[item] = self._orders.id_of(item)  # now, before xdist adds a group's name to it

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> Iterator[None]:
        yield
        for item in items:
            if item not in self._ids:
                self.pytest_itemcollected(item)
        tests = self._mine([self._ids[item] for item in items])
        config.hook.pytest_deselected(items=[item for item in items if self._ids[item] not in tests])
        items[:] = [item for item in items if self._ids[item] in tests]
        if (order := self._orders["tests"]) is not None:
            positions = {test: position for position, test in enumerate(order)}
            items.sort(key=lambda item: positions[self._ids[item]])
            for test in (positions.keys() & self._ids.values()) - tests:
                self._orders.tell("uncollected", test=test, outcome="skipped", text="deselected")
        config.stash[IDS] = {item.nodeid: self._ids[item] for item in items}
        shares = [{side: sorted(units) for side, units in share.items()} for share in self._shares]
        self._orders.tell("collected", tests=[self._ids[item] for item in items], shares=shares)

    def _mine(self, ids: list[str]) -> set[str]:
        only = None if self._orders["tests"] is None else set(self._orders["tests"])
        files: dict[str, list[str]] = {}
        for test in ids:
            if test not in self._leave_out and (only is None or test in only):
                files.setdefault(test.partition("::")[0], []).append(test)
        files = {file: tests for file, tests in files.items() if self._is_in_leg(file)}
        for (deal, index), share in zip(self._deals, self._shares):
            owners = deal.place(files)
            for unit, owner in owners.items():
                share["owned" if owner == index else "elsewhere"].add(unit)
            kept = {
                file: [test for test in tests if owners.get(file, owners.get(test)) == index]
                for file, tests in files.items()
            }
            if share is self._shares[0] and deal.count > 1:  # another machine may find other tests in the same file
                share["owned"].update(*kept.values())
                share["elsewhere"].update(set().union(*files.values()) - share["owned"])
            files = {file: tests for file, tests in kept.items() if tests}
        return {test for tests in files.values() for test in tests}

    def _is_in_leg(self, file: str) -> bool:
        if file in self._leave_out or (self._files is not None and file not in self._files):
            return False
        # A file outside every root, which testpaths can name, stays with whoever collects it.
        return self._sharding.leg_of(self._claims, file) in (None, self._orders["leg"])

    def _is_wanted(self, file: str) -> bool:
        """A file that some deal has yet to place must be collected by all, so that all place it alike."""
        if not self._is_in_leg(file):
            return False
        for (deal, index), share in zip(self._deals, self._shares):
            if deal.count > 1 and file not in deal.owners:
                break
            if file in deal.owners:
                share["owned" if deal.owners[file] == index else "elsewhere"].add(file)
                if deal.owners[file] != index:
                    return False
        return True


IDS = pytest.StashKey["dict[str, str]"]()  # pytest's node id → ours


def _load(name: str, path: str) -> Any:
    """By its path, since the project's environment has no ci_tasks, or has its own."""
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
