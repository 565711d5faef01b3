"""Notes which of the project's functions run, at the price of one event for each function in each span.

One tool sees every code object once, and hands the project's own to a second, whose events are local. So other
code runs at full speed, and coverage's events are never restarted.
"""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from importlib.util import decode_source
from inspect import CO_OPTIMIZED
from io import open_code
from types import CodeType, FrameType, ModuleType
from typing import Any

from .effects import WATCHED, Effects
from .spans import Spans
from .state import Lasting, Source, Writes

monitoring: Any = getattr(sys, "monitoring", None)
MOST_FRESH_STARTS = 20  # of one keeping function in one test; later calls only get what the test has not run yet
_ANONYMOUS = re.compile(r"(\.<locals>)?(^|\.)<(lambda|genexpr)>.*")


@dataclass
class Function:
    code: CodeType  # held, so that its id stays its own
    number: int
    use: str
    writes: Writes | None  # None for a module
    keeping: bool = False
    armed: bool = True


class Tracer:
    def __init__(self, spans: Spans, effects: Effects) -> None:
        self._spans, self._effects = spans, effects
        self.lasting = Lasting(self._is_own)
        self.kept: dict[str, set[str]] = {}  # function → the names under which it has left something
        self._functions: dict[int, Function] = {}
        self._watched: dict[int, tuple[str, str]] = {}
        self._sources: dict[str, Source] = {}
        self._paths: dict[str, str | None] = {}
        self._resting: list[Function] = []
        self._fresh_starts: dict[str, int] = {}

    def start(self) -> None:
        free = [tool for tool in (3, 4, 5, 2, 0) if monitoring.get_tool(tool) is None]
        if len(free) < 2:
            self._spans.damage = "other tools have taken sys.monitoring"
            return
        (self._scout, self._tool), events = free[:2], monitoring.events
        self._starts, self._ends = events.PY_START | events.PY_RESUME, events.PY_RETURN | events.PY_YIELD
        for tool in free[:2]:
            monitoring.use_tool_id(tool, "ci-tasks")
        monitoring.register_callback(self._scout, events.PY_START, self._discover)
        for event in (events.PY_START, events.PY_RESUME):
            monitoring.register_callback(self._tool, event, self._started)
        for event in (events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND):
            monitoring.register_callback(self._tool, event, self._ended)
        monitoring.set_events(self._scout, events.PY_START)
        monitoring.set_events(self._tool, events.PY_UNWIND)
        sys.addaudithook(self._effects.audit)

    def check(self) -> None:
        if not self._spans.damage and not (monitoring.get_events(self._scout) and monitoring.get_events(self._tool)):
            self._spans.damage = "a test switched sys.monitoring off"

    def rearm(self) -> None:
        """From now on, each function is noted again."""
        while self._resting:
            function = self._resting.pop()
            function.armed = True
            monitoring.set_local_events(self._tool, function.code, self._starts)

    def begin_test(self) -> None:
        """A thread that is already running may serve the test without entering its loop again."""
        self._fresh_starts.clear()
        own = sys._getframe()
        for top in sys._current_frames().values():
            frame = None if top is own else top
            while frame:
                if function := self._functions.get(id(frame.f_code)):
                    self._spans.mark(function.number)
                frame = frame.f_back
        del own, top

    def _discover(self, code: CodeType, _offset: int) -> object:
        if id(code) not in self._functions and id(code) not in self._watched:
            try:
                self._adopt(code, sys._getframe(1))
            except RecursionError:
                return None
            except Exception as error:  # a fault of ours must cost the recording, and not fail a test
                self._spans.damage = f"the recorder failed on {code.co_filename}: {error!r}"
        return monitoring.DISABLE

    def _adopt(self, code: CodeType, frame: FrameType) -> None:
        name = code.co_qualname
        if path := self._path(code.co_filename):
            writes = None
            if name != "<module>":
                if not code.co_flags & CO_OPTIMIZED or not (name := _ANONYMOUS.sub("", name)) or name[0] == "<":
                    return  # part of a statement of the module
                writes = self._source(code.co_filename).writes(frame, self._is_own)
            use = f"call:{path}::{name}"
            function = self._functions[id(code)] = Function(code, self._spans.number(use), use, writes)
            monitoring.set_local_events(self._tool, code, self._starts)
            self._enter(function, frame)
        elif watched := WATCHED.get((str(frame.f_globals.get("__name__")), name)):
            kind, argument = self._watched[id(code)] = watched[0], code.co_varnames[watched[1]]
            monitoring.set_local_events(self._tool, code, monitoring.events.PY_START)
            self._effects.note(kind, frame.f_locals.get(argument), frame)

    def _started(self, code: CodeType, _offset: int) -> None:
        frame = sys._getframe(1)
        if function := self._functions.get(id(code)):
            self._enter(function, frame)
        elif watched := self._watched.get(id(code)):
            self._effects.note(watched[0], frame.f_locals.get(watched[1]), frame)

    def _enter(self, function: Function, frame: FrameType) -> None:
        writes, spans, may_keep = function.writes, self._spans, False
        names = writes.always if writes else frozenset()
        if writes and writes.through:
            variables = frame.f_locals
            for variable, more in writes.through.items():
                if self.lasting.holds(value := variables.get(variable)):
                    names = names.union(more)
                may_keep = may_keep or self.lasting.holds_the_like(value)
        if names or writes is None:
            self._begin_keeping(function, names)
        elif function.armed and not (may_keep or function.keeping):
            function.armed = False
            monitoring.set_local_events(self._tool, function.code, 0)
            self._resting.append(function)
        spans.mark(function.number)

    def _begin_keeping(self, function: Function, names: frozenset[str]) -> None:
        if not function.keeping:
            function.keeping = True
            monitoring.set_local_events(self._tool, function.code, self._starts | self._ends)
        self.kept.setdefault(function.use, set()).update(names)
        count = self._fresh_starts[function.use] = self._fresh_starts.get(function.use, 0) + 1
        if count <= MOST_FRESH_STARTS:
            self.rearm()
        self._spans.begin(("kept", function.use))

    def _ended(self, code: CodeType, _offset: int, value: object) -> None:
        function = self._functions.get(id(code))
        if function and function.keeping:
            self._spans.end(("kept", function.use))
            if function.writes is None:
                members = sys._getframe(1).f_globals.items()
                self.lasting.add(*(member for name, member in list(members) if not name.startswith(("__", "@"))))
            elif function.writes.always and self._fresh_starts.get(function.use, 0) <= MOST_FRESH_STARTS:
                self._add_result(value)

    def _add_result(self, value: object) -> None:
        if not self.lasting.holds(value) and not issubclass(type(value), BaseException):
            self.lasting.add(value)

    def _path(self, filename: str) -> str | None:
        if filename not in self._paths:
            self._paths[filename] = self._effects.relative(filename) if filename.endswith(".py") else None
        return self._paths[filename]

    def _source(self, filename: str) -> Source:
        if filename not in self._sources:
            try:
                with open_code(filename) as file:
                    self._sources[filename] = Source(decode_source(file.read()))
            except (OSError, SyntaxError, ValueError):  # compiled under a name that is no file's
                self._sources[filename] = Source("")
        return self._sources[filename]

    def _is_own(self, value: object) -> bool:
        """Whether the module or class is the project's."""
        if not issubclass(type(value), ModuleType):
            value = sys.modules.get(str(type.__getattribute__(value, "__dict__").get("__module__")))
        filename = value is not None and object.__getattribute__(value, "__dict__").get("__file__")
        return isinstance(filename, str) and self._path(filename) is not None
