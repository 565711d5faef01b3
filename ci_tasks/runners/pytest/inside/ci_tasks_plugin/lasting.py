"""The objects that outlast a test, and what a test has left in them.

Nothing here runs the project's code, and only ids are remembered, so that no test can tell that it is watched.
"""

from __future__ import annotations

import gc
import re
import sys
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

MOST_ADDED = 600  # objects that are looked at for one module, fixture or cache
MOST_FOLLOWED = 60  # references from one object
MOST_COMPARED = 300  # objects in a place; a larger one counts as changed

ABSENT = object()
_ATOMS = frozenset(map(id, (str, bytes, int, float, bool, type(None), CodeType, re.Pattern)))
_OPAQUE = (type, ModuleType, FunctionType, BuiltinFunctionType, FrameType)


class Lasting:
    """What modules, shared fixtures and caches hold."""

    def __init__(self, path_of: Callable[[str], str | None]) -> None:
        self._path_of = path_of
        self._ids: set[int] = set()
        self._kinds: dict[int, bool] = {}  # id of a type → whether it is the project's

    def home(self, value: object) -> str | None:
        """The project's file in which a module or a class is defined."""
        if not is_a(value, ModuleType):
            value = sys.modules.get(str(members(value).get("__module__")))
        filename = members(value).get("__file__")
        return self._path_of(filename) if isinstance(filename, str) else None

    def holds(self, value: object) -> bool:
        return is_a(value, type) or (id(value) in self._ids and id(type(value)) in self._kinds)

    def holds_the_like(self, value: object) -> bool:
        return self._kinds.get(id(type(value)), False)

    def add(self, *values: object) -> None:
        """These, and the nearest of what they hold that is not known yet."""
        queue, most = list(values), len(values) + MOST_ADDED
        for position, value in enumerate(queue):
            if id(type(value)) not in _ATOMS and (position < len(values) or id(value) not in self._ids):
                held = self._take(value)
                if len(queue) < most:
                    queue += held[-MOST_FOLLOWED:]

    def _take(self, value: object) -> list[object]:
        kind = type(value)
        if kind is tuple:
            return gc.get_referents(value)
        if type(value) is FunctionType:
            return [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__]
        if is_a(value, type):
            self._ids.add(id(value))
            return list(members(value).values()) if self.home(value) else []
        if is_a(value, _OPAQUE):
            return []
        self._ids.add(id(value))
        if id(kind) not in self._kinds:
            self._kinds[id(kind)] = self.home(kind) is not None
        return gc.get_referents(value)


def is_a(value: object, kinds: type | tuple[type, ...]) -> bool:
    """isinstance would ask a proxy for its class, and so wake it."""
    return issubclass(type(value), kinds)


def members(value: Any) -> Any:
    try:
        return (type if is_a(value, type) else object).__getattribute__(value, "__dict__")
    except Exception:  # a proxy may raise anything
        return {}


def member(owner: object, name: str) -> object:
    """The attribute as it is stored, by the object or by its class."""
    if (value := members(owner).get(name, ABSENT)) is not ABSENT:
        return value
    for kind in type.__getattribute__(owner if is_a(owner, type) else type(owner), "__mro__"):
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
    queue = [value, *members(value).values()] if is_a(value, (type, ModuleType, FunctionType)) else [value]
    seen: set[int] = set()
    marks: list[object] = []
    for held in queue:
        is_atom = id(type(held)) in _ATOMS
        marks.append(held if is_atom else id(held))
        if not is_atom and id(held) not in seen and not is_a(held, _OPAQUE):
            seen.add(id(held))
            queue += gc.get_referents(held)
            if len(queue) > MOST_COMPARED:
                return None
    return marks
