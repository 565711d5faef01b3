"""The settings of a step and of a service, which every gate and lane shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ci_tasks.config import reader as read
from ci_tasks.config.reader import setting
from ci_tasks.errors import GateError


@dataclass(frozen=True)
class Step:
    run: tuple[str, ...] = setting(read.words, ())
    after: tuple[str, ...] = setting(read.texts, ())
    paths: tuple[str, ...] = setting(read.patterns, ())
    needs: tuple[str, ...] = setting(read.texts, ())
    advisory: bool = setting(read.flag, False)
    clean: bool = setting(read.flag, False)
    env: Mapping[str, str] = setting(read.variables, {})
    timeout: float | None = setting(read.duration, None)


@dataclass(frozen=True)
class Service:
    run: tuple[str, ...] = setting(read.words, ())
    ready: str = setting(read.variable, "")  # a URL, a port, HOST:PORT, or a line of output
    env: Mapping[str, str] = setting(read.variables, {})
    timeout: float = setting(read.duration, 60.0)


def step(value: Any, key: str) -> Step | None:
    """A command or a table; `false` switches off the built-in step of that name."""
    if value is False:
        return None
    found = read.table(Step, shorthand="run")(value, key)
    if not found.run:
        raise GateError(f'{key} has no command. Add run = "...".')
    return found


def service(value: Any, key: str) -> Service:
    found = read.table(Service)(value, key)
    if not found.run or not found.ready:
        raise GateError(f"Each of {key} needs run, its command, and ready: a URL, a port or a line of its output.")
    return found


steps = read.named(step)
services = read.several(service)
