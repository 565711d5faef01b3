"""Reads a function's text for the places where it may leave something for later calls.

It errs on the side of finding too many: whether a place did change is checked afterwards.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from opcode import opmap
from types import CodeType
from typing import NamedTuple

OWN_CLASS = "__class__"
MODULE = "<module>"

_CHANGING = "add|append|appendleft|extend|insert|put|read|register|set|setdefault|store|update|__setitem__"
_WRITE = re.compile(
    r"(?<![\w.])([A-Za-z_][\w.]*)\b"
    rf"(?=(\[.*\])?(?:: [^=\n]+)? *(?:[-+|]?=(?!=)|, [\w., ]+ = )|(\[.*\])?\.(?:{_CHANGING})(\())"
)
_STORING = frozenset(number for name, number in opmap.items() if name in ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE"))
_STORING_NAMES = frozenset([*_CHANGING.split("|"), "setattr", "__setattr__"])
_SETATTR = re.compile(r"setattr(?:__)?\( *([\w.]+), *(?:['\"](\w+)['\"])?")
_OWN_CLASS = re.compile(r"type\(self\)|self\.__class__")
_ALIAS = re.compile(r"\n[ \t]*(\w+)(?:: [^=\n]+)? = ([\w.]+?)(?=$|\s|\[|\.(?:get|setdefault)\()")
_FOLDED = re.compile(r"\[\n\s*(.*)\n\s*\]")
_ANY_VARIABLE = re.compile(r"globals\(\)(?:\[.*\] *=(?!=)|\.update|\.setdefault)|setattr\(\s*[\w.]*modules\[__name__")
_STORED = re.compile(r"(?:\]|\.\w+) *= *\(?(\w+)(?:,.*)?$", re.MULTILINE)
_DECLARED = re.compile(r"\n[ \t]*(global|nonlocal) +([\w, ]+)")
_CACHING = r"(?i:cache|memo|lazy|once|reify|singleton)"
_CACHING_DECORATOR = re.compile(rf"^\s*@[\w.]*{_CACHING}", re.MULTILINE)


class Writes(NamedTuple):
    """A place is a variable, and the attributes that lead on from it."""

    unseen: frozenset[str]  # names that keep a result where we cannot look; an attribute's starts with a dot
    of_module: list[tuple[str, ...]]
    of_call: dict[str, list[tuple[str, ...]]]  # argument, enclosed variable or OWN_CLASS → paths from it
    inner: dict[str, set[str]]  # the same → its attributes whose own objects are changed
    stores_argument: bool  # and so keeps what was computed before it began


class Source:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._reuses_objects = "def __new__" in text  # as a singleton does

    def writes(self, code: CodeType, variables: Container[str], *, wrapped: bool) -> Writes:
        """`variables` are those of its module. `wrapped`: it is known to be behind lru_cache."""
        last = max((line for _, _, line in code.co_lines() if line), default=code.co_firstlineno)
        text = _OWN_CLASS.sub(OWN_CLASS, "\n".join(self._lines[code.co_firstlineno - 1 : last]))
        text = _FOLDED.sub(r"[\1]", text)
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        stores = not (_STORING.isdisjoint(code.co_code[::2]) and _STORING_NAMES.isdisjoint(code.co_names))
        places = set(_places(text, {*code.co_varnames, *code.co_cellvars} - {*arguments})) if stores else set()
        declared: set[str] = set()
        unseen: set[str] = set()
        for keyword, listed in _DECLARED.findall(text):
            names = listed.replace(",", " ").split()
            declared.update(name for name in names if keyword == "global")
            unseen.update(name for name in names if keyword == "nonlocal" and name in code.co_freevars)
        if wrapped or _CACHING_DECORATOR.search(text.partition("def ")[0]):
            unseen |= {code.co_name, f".{code.co_name}"}
        if _ANY_VARIABLE.search(text):
            unseen.add(MODULE)
        stores_argument = stores and not ({*arguments} - {"self", "cls"}).isdisjoint(_STORED.findall(text))
        found = Writes(frozenset(unseen), [(name,) for name in declared], {}, {}, stores_argument)
        is_fresh = code.co_name == "__init__" and not self._reuses_objects
        for (root, *path), within in places:
            if is_fresh and root == "self" and not (within or path[1:]):
                continue  # a new object, which does not last yet
            if root in (*arguments, *code.co_freevars, OWN_CLASS):
                found.of_call.setdefault(root, []).append(tuple(path))
                found.inner.setdefault(root, set()).update(path[:1] if within or path[1:] else ())
            elif root in variables:
                found.of_module.append((root, *path))
        return found


def _places(text: str, local: set[str]) -> Iterator[tuple[tuple[str, ...], bool]]:
    """What the text writes to, and whether into the object there. A local variable stands for what it was set to."""
    changed = {(name, any(how)) for name, *how in _WRITE.findall(text) if "." in name or any(how)}
    changed |= {(f"{owner}.{name}", not name) for owner, name in _SETATTR.findall(text)}
    origins = _ALIAS.findall(text)
    for name, within in changed:
        root, *path = name.split(".")
        roots = [origin for alias, origin in origins if alias == root] if root in local else [root]
        for first, *rest in (origin.split(".") for origin in roots):
            if first not in local:
                yield (first, *(part for part in (*rest, *path) if part not in ("", "__dict__"))), within
