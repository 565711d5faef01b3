"""Finds the calls whose work a later test may see without doing it: those that fill a cache, whatever its kind."""

from __future__ import annotations

import gc
import itertools
import operator
from collections.abc import Collection, Iterable
from types import FrameType, ModuleType
from typing import NamedTuple

from .lasting import Lasting, address, at, fingerprint, is_a, member
from .spans import Spans
from .writes import OWN_CLASS, Writes

MOST_WATCHED = 30  # places of one function in one test; any further ones count as changed


class Place(NamedTuple):
    owner: object
    path: tuple[str, ...]  # of attributes
    names: Collection[str]  # by which code can get at it: `.attribute`, `variable` or `other/module.py::variable`


class _Variables:
    """A module's variables as an object, since a frame has only their dictionary."""

    def __init__(self, variables: dict[str, object]) -> None:
        self.__dict__ = variables


class Keepers:
    def __init__(self, spans: Spans, lasting: Lasting) -> None:
        self._spans, self._lasting = spans, lasting
        self.names: dict[str, set[str]] = {}  # function → where it has left something
        self._large: set[int] = set()  # objects that are too large to compare
        self._watched: dict[str, dict[object, tuple[Place, object]]] = {}  # function → places, as they were before

    def in_module(self, writes: Writes, frame: FrameType) -> list[Place]:
        """The places that are the same for every call."""
        found = []
        for root, *path in writes.of_module:
            value = frame.f_globals.get(root)
            if is_a(value, (type, ModuleType)):
                found += self._within(value, tuple(path))
            else:
                found.append(Place(_Variables(frame.f_globals), (root, *path), [root]))
        return found

    def in_call(self, writes: Writes, frame: FrameType) -> tuple[list[Place], bool]:
        """The places in lasting objects that this call was given, and whether another call is likely to have some."""
        variables, found, likely = frame.f_locals, [], False
        for root, paths in writes.of_call.items():
            value = type(variables.get("self")) if root == OWN_CLASS else variables.get(root)
            if self._lasting.holds(value):
                whole = [root, *self._lasting.names(value)]
                found += [Place(value, path, [f".{name}" for name in path] or whole) for path in paths]
                continue
            for name in writes.inner[root]:
                if self._lasting.holds(inner := member(value, name)):  # its class's, or shared with others
                    found.append(Place(inner, (), [f".{name}"]))
            likely = likely or self._lasting.holds_the_like(value)
        return found, likely

    def _within(self, owner: object, path: tuple[str, ...]) -> list[Place]:
        while path and is_a(inner := member(owner, path[0]), ModuleType):
            owner, path = inner, path[1:]
        if not (home := self._lasting.home(owner)):
            return []
        names = [f"{home}::{name}" for name in path[:1]] if is_a(owner, ModuleType) else [f".{name}" for name in path]
        return [Place(owner, path, names)]

    def begin(self, function: str, places: Iterable[Place], writes: Writes) -> None:
        spans, key = self._spans, ("keeping", function)
        earlier = spans.masks[spans.open[-1]] if writes.stores_argument and spans.open else 0
        spans.begin(key)
        spans.masks[key] |= earlier  # what the caller has run may have made that argument
        watched = self._watched.setdefault(function, {})
        for place in places:
            if len(watched) >= MOST_WATCHED:
                watched[tuple(place.names)] = (Place(None, (), place.names), None)
            elif (where := (address(place.owner), place.path)) not in watched:
                watched[where] = (place, self._fingerprint(at(place.owner, place.path)))
        if writes.unseen:
            watched[None] = (Place(None, (), writes.unseen), None)

    def has_stored(self, function: str, value: object) -> bool:
        """Whether the value is in one of the function's places, as a singleton is when it is returned."""
        if type(value) is tuple:  # most of what generators yield, and never a place
            return False
        stored = [at(place.owner, place.path) for place, _ in list(self._watched.get(function, {}).values())]
        return any(map(operator.is_, [*stored, *gc.get_referents(*stored)], itertools.repeat(value)))

    def _fingerprint(self, value: object) -> object:
        if address(value) in self._large:
            return None
        if (marks := fingerprint(value)) is None:
            self._large.add(address(value))
        return marks

    def settle(self) -> None:
        """What was put back by the end of a test is no concern of the next."""
        masks = self._spans.masks
        for function in list(self._watched):
            while ("keeping", function) in self._spans.open:  # a thread's loop, which must not gather every later use
                self._spans.end(("keeping", function))
            for place, before in list(self._watched.pop(function).values()):
                value = at(place.owner, place.path)
                if before is None or before != fingerprint(value):
                    self._lasting.add(value)
                    self.names.setdefault(function, set()).update(place.names)
                    masks["kept", function] = masks.get(("kept", function), 0) | masks["keeping", function]
            masks["keeping", function] = 0
