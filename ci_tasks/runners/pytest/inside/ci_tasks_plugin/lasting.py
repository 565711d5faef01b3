"""The objects that outlast a test, and what a test has left in them.

Nothing here runs the project's code, and only addresses are remembered, so that no test can tell that it is watched.
"""

from __future__ import annotations

import gc
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

MOST_ADDED = 600  # objects that are looked at for one module, fixture or cache
MOST_FOLLOWED = 60  # references from one object
MOST_COMPARED = 300  # objects in a place; a larger one counts as changed

ABSENT = object()
address = object.__hash__  # as id() is, but that calls the audit hook each time
_ATOMS = frozenset(map(address, (str, bytes, int, float, bool, type(None), CodeType, re.Pattern)))
_OPAQUE = (type, ModuleType, FunctionType, BuiltinFunctionType, FrameType)


class Lasting:
    """What modules, shared fixtures and caches hold."""

    def __init__(self, path_of: Callable[[str], str | None]) -> None:
        self._path_of = path_of
        self._addresses: set[int] = set()
        self._kinds: dict[int, bool] = {}  # address of a type → whether it is the project's
        self._names: dict[int, set[str]] = {}

    def home(self, value: object) -> str | None:
        """The project's file in which a module or a class is defined."""
        if not is_a(value, ModuleType):
            value = sys.modules.get(str(members(value).get("__module__")))
        filename = members(value).get("__file__")
        return self._path_of(filename) if isinstance(filename, str) else None

    def holds(self, value: object) -> bool:
        return is_a(value, type) or (address(value) in self._addresses and address(type(value)) in self._kinds)

    def holds_the_like(self, value: object) -> bool:
        return self._kinds.get(address(type(value)), False)

    def names(self, value: object) -> Collection[str]:
        """The variables and fixtures that hold it."""
        return self._names.get(address(value), ())

    def add_named(self, values: Mapping[str, object]) -> None:
        for name, value in values.items():
            if not is_atom(value) and not is_a(value, _OPAQUE):
                self._names.setdefault(address(value), set()).add(name)
        self.add(*values.values())

    def add(self, *values: object) -> None:
        """These, and the nearest of what they hold that is not known yet."""
        queue = [value for value in values if address(type(value)) not in _ATOMS]
        given = len(queue)
        for position, value in enumerate(queue):
            if position < given or address(value) not in self._addresses:
                held = self._take(value)
                if len(queue) < given + MOST_ADDED:
                    queue += [inner for inner in held[-MOST_FOLLOWED:] if address(type(inner)) not in _ATOMS]

    def _take(self, value: object) -> list[object]:
        kind = type(value)
        if kind is tuple:
            return gc.get_referents(value)
        if type(value) is FunctionType:
            return [*(value.__closure__ or ()), *(value.__defaults__ or ()), value.__kwdefaults__]
        if is_a(value, type):
            self._addresses.add(address(value))
            return list(members(value).values()) if self.home(value) else []
        if is_a(value, _OPAQUE):
            return []
        self._addresses.add(address(value))
        if address(kind) not in self._kinds:
            self._kinds[address(kind)] = self.home(kind) is not None
        return gc.get_referents(value)


def is_atom(value: object) -> bool:
    return address(type(value)) in _ATOMS


def is_a(value: object, kinds: type | tuple[type, ...]) -> bool:
    """isinstance would ask a proxy for its class, and so wake it."""
    return issubclass(type(value), kinds)


def members(value: Any) -> Any:
    try:
        return (type if is_a(value, type) else object).__getattribute__(value, "__dict__")
    except Exception:  # a proxy may raise anything
        return {}


def member(owner: object, name: str) -> object:
    """The attribute as it is stored, by the object, by its bases or by its class."""
    if (value := members(owner).get(name, ABSENT)) is not ABSENT:
        return value
    bases = type.__getattribute__(owner, "__mro__") if is_a(owner, type) else ()
    for kind in (*bases, *type.__getattribute__(type(owner), "__mro__")):
        if (value := members(kind).get(name, ABSENT)) is not ABSENT:
            break
    if type(value) is MemberDescriptorType and not is_a(owner, type):
        try:
            return value.__get__(owner)
        except AttributeError:
            return ABSENT
    return value


def at(value: object, path: Sequence[str]) -> object:
    """What is stored at the end of the path, or the last object before a step that is computed or absent."""
    for name in path:
        found = member(value, name)
        if found is ABSENT or is_a(found, property):
            break
        value = found
    return value


def fingerprint(value: object) -> list[object] | None:
    """Equal while the object and all that it holds stay the same; None if that is too much to look at."""
    level = [value, *members(value).values()] if is_a(value, (type, ModuleType, FunctionType)) else [value]
    seen: set[int] = set()
    marks: list[object] = []
    while level:
        if len(marks) + len(level) > MOST_COMPARED:
            return None
        holders = []
        for held in level:
            if address(kind := type(held)) in _ATOMS:
                marks.append(held)
                continue
            marks.append(where := address(held))
            if where not in seen and not issubclass(kind, _OPAQUE):
                seen.add(where)
                holders.append(held)
        level = gc.get_referents(*holders)
    return marks
