"""Finds the functions that keep something for later calls, and the objects that outlast a test."""

from __future__ import annotations

import gc
import re
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import NamedTuple

DEEPEST = 6  # references from a module or a fixture to an object that lasts
MOST_FOLLOWED = 200  # references from one object

_CHANGING = "add|append|appendleft|extend|insert|put|register|set|setdefault|store|update|__setitem__"
_WRITE = re.compile(
    r"(?<![\w.])([A-Za-z_][\w.]*)"
    rf"(?:(\[.*\])?(?:: [^=\n]+)? *(?:[-+|]?=(?!=)|, [\w., ]+ = )|(\[.*\])?\.(?:{_CHANGING})(\())"
)
_SETATTR = re.compile(r"setattr(?:__)?\( *([\w.]+), *(?:['\"](\w+)['\"])?")
_OWN_CLASS = re.compile(r"type\(self\)|self\.__class__")
_DECLARED = re.compile(r"^\s*(?:global|nonlocal) +([\w, ]+)", re.MULTILINE)
_CACHING = r"(?i:cache|memo|lazy|once|reify|singleton)"
_CACHING_DECORATOR = re.compile(rf"^\s*@[\w.]*{_CACHING}", re.MULTILINE)
_WRAPPED = re.compile(rf"{_CACHING}\w*(?:\(.*\))?\((?:\w+\.)*(\w+)\)")
_ATOMS = frozenset({str, bytes, int, float, bool, type(None), CodeType, re.Pattern})


class Writes(NamedTuple):
    """Where a function may leave a result. A name is a module's, or with a leading dot an attribute's."""

    always: frozenset[str]
    through: dict[str, set[str]]  # argument or enclosed variable → names, which count if its object lasts


class Source:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        lowered = text.lower()
        self._wrapped = set(_WRAPPED.findall(text)) if "cache" in lowered or "memo" in lowered else set()

    def writes(self, frame: FrameType, is_own: Callable[[object], bool]) -> Writes:
        code = frame.f_code
        last = max((line for _, _, line in code.co_lines() if line), default=code.co_firstlineno)
        text = _OWN_CLASS.sub("__class__", "\n".join(self._lines[code.co_firstlineno - 1 : last]))
        found = Writes(frozenset(), {})
        always = {name for names in _DECLARED.findall(text) for name in names.replace(",", " ").split()}
        if code.co_name in self._wrapped or _CACHING_DECORATOR.search(text.partition("def ")[0]):
            always |= {code.co_name, f".{code.co_name}"}
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        for root, *path in _targets(text, {*code.co_varnames, *code.co_cellvars} - {*arguments}):
            attributes = {f".{name}" for name in path if name != "__dict__"}
            if root == "__class__":
                always |= attributes
            elif root in arguments or root in code.co_freevars:
                found.through.setdefault(root, set()).update(attributes or {root})
            elif root in frame.f_globals:
                value = frame.f_globals[root]
                if not issubclass(type(value), (type, ModuleType)):
                    always.add(root)
                elif is_own(value):
                    always |= attributes | set(path[:1])
        return found._replace(always=frozenset(always))


def _targets(text: str, local: set[str]) -> Iterator[list[str]]:
    """The dotted names of what the text changes in place. A local variable stands for what it was set to."""
    changed = [name for name, *how in _WRITE.findall(text) if "." in name or any(how)]
    changed += [f"{owner}.{name}".rstrip(".") for owner, name in _SETATTR.findall(text)]
    for name in set(changed):
        root, *path = name.split(".")
        if root not in local:
            yield [root, *path]
        else:
            for origin in re.findall(rf"\b{root} = ([\w.]+?)(?:$|\[|\.(?:get|setdefault)\()", text, re.MULTILINE):
                if origin.partition(".")[0] not in local:
                    yield [*origin.split("."), *path]


class Lasting:
    """Objects that modules, shared fixtures and caches hold. Only ids are kept, so that no life is prolonged."""

    def __init__(self, is_own: Callable[[object], bool]) -> None:
        self._is_own = is_own
        self._ids: set[int] = set()
        self._kinds: set[int] = set()

    def holds(self, value: object) -> bool:
        return issubclass(type(value), type) or (id(value) in self._ids and id(type(value)) in self._kinds)

    def holds_the_like(self, value: object) -> bool:
        return id(type(value)) in self._kinds and self._is_own(type(value))

    def add(self, *values: object) -> None:
        level, seen = list(values), set()
        for _ in range(DEEPEST):
            following: list[object] = []
            for value in level:
                if type(value) not in _ATOMS and id(value) not in seen:
                    seen.add(id(value))
                    following += self._take(value)[:MOST_FOLLOWED]
            level = following

    def _take(self, value: object) -> list[object]:
        if type(value) is FunctionType:
            return [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__]
        if issubclass(type(value), ModuleType) or (issubclass(type(value), type) and not self._is_own(value)):
            return []
        if type(value) is not tuple:
            self._ids.add(id(value))
            self._kinds.add(id(type(value)))
        return [held for held in gc.get_referents(value) if held is not type(value)]
