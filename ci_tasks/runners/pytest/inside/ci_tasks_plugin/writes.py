"""Reads a function's text for the places where it may leave something for later calls.

It errs on the side of finding too many: whether a place did change is checked afterwards.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from types import CodeType
from typing import NamedTuple

OWN_CLASS = "__class__"

_CHANGING = "add|append|appendleft|extend|insert|put|register|set|setdefault|store|update|__setitem__"
_WRITE = re.compile(
    r"(?<![\w.])([A-Za-z_][\w.]*)"
    rf"(?:(\[.*\])?(?:: [^=\n]+)? *(?:[-+|]?=(?!=)|, [\w., ]+ = )|(\[.*\])?\.(?:{_CHANGING})(\())"
)
_SETATTR = re.compile(r"setattr(?:__)?\( *([\w.]+), *(?:['\"](\w+)['\"])?")
_OWN_CLASS = re.compile(r"type\(self\)|self\.__class__")
_DECLARED = re.compile(r"\n[ \t]*(global|nonlocal) +([\w, ]+)")
_CACHING = r"(?i:cache|memo|lazy|once|reify|singleton)"
_CACHING_DECORATOR = re.compile(rf"^\s*@[\w.]*{_CACHING}", re.MULTILINE)


class Writes(NamedTuple):
    """A place is a variable, and the attributes that lead on from it."""

    unseen: frozenset[str]  # names that keep a result where we cannot look; an attribute's starts with a dot
    of_module: list[tuple[str, ...]]
    of_call: list[tuple[str, ...]]  # from an argument, an enclosed variable or OWN_CLASS


class Source:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")

    def writes(self, code: CodeType, variables: Container[str], *, wrapped: bool) -> Writes:
        """`variables` are those of its module. `wrapped`: it is known to be behind lru_cache."""
        last = max((line for _, _, line in code.co_lines() if line), default=code.co_firstlineno)
        text = _OWN_CLASS.sub(OWN_CLASS, "\n".join(self._lines[code.co_firstlineno - 1 : last]))
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        places = set(_places(text, {*code.co_varnames, *code.co_cellvars} - {*arguments}))
        declared: set[str] = set()
        unseen: set[str] = set()
        for keyword, listed in _DECLARED.findall(text):
            names = listed.replace(",", " ").split()
            declared.update(name for name in names if keyword == "global")
            unseen.update(name for name in names if keyword == "nonlocal" and name in code.co_freevars)
        if wrapped or _CACHING_DECORATOR.search(text.partition("def ")[0]):
            unseen |= {code.co_name, f".{code.co_name}"}
        of_call = {place for place in places if place[0] in (*arguments, *code.co_freevars, OWN_CLASS)}
        of_module = {place for place in places - of_call if place[0] in variables} | {(name,) for name in declared}
        return Writes(frozenset(unseen), sorted(of_module), sorted(of_call))


def _places(text: str, local: set[str]) -> Iterator[tuple[str, ...]]:
    """What the text changes in place. A local variable stands for what it was set to."""
    changed = [name for name, *how in _WRITE.findall(text) if "." in name or any(how)]
    changed += [f"{owner}.{name}" for owner, name in _SETATTR.findall(text)]
    for name in set(changed):
        root, *path = (part for part in name.split(".") if part not in ("", "__dict__") or name == part)
        if root not in local:
            yield (root, *path)
            continue
        for origin in re.findall(rf"\b{root} = ([\w.]+?)(?:$|\[|\.(?:get|setdefault)\()", text, re.MULTILINE):
            if origin.partition(".")[0] not in local:
                yield (*origin.split("."), *path)
