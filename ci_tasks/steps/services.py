"""Servers that tests need: started in order, waited for by a fact, and always stopped."""

import contextlib
import re
import shlex
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ci_tasks.config.steps import Service
from ci_tasks.errors import GateError
from ci_tasks.system import network
from ci_tasks.system.environment import Environment
from ci_tasks.system.process import Process

GRACE = 10.0  # seconds for a service to stop by itself


@contextlib.contextmanager
def running(services: Sequence[Service], folder: Path, environment: Environment, logs: Path) -> Iterator[list[Process]]:
    """Each log's name starts with `logs`. A service that ends before the block does is an error."""
    with contextlib.ExitStack() as stack:
        started = []
        for number, service in enumerate(services, 1):
            if (place := address(service)) and network.is_listening(*place):
                raise _failed(service, f"cannot have port {place[1]}, which is already taken. Stop what holds it")
            variables, log = environment.updated(service.env).variables, logs.with_name(f"{logs.name}-{number}.log")
            started.append(stack.enter_context(Process(service.run, folder, variables, log, grace=GRACE)))
            _wait_until_ready(service, started[-1])
        yield started
        for service, process in zip(services, started, strict=True):
            if process.code is not None:
                raise _failed(service, f"{process.ending()} while in use. Mend what it reports", process.output())


def address(service: Service) -> tuple[str, int] | None:
    """The host and port that `ready` names; None if it is a line of output."""
    if found := re.fullmatch(r"(?:(localhost|[\w-]+(?:\.[\w-]+)+):)?([0-9]{1,5})", service.ready):
        return found[1] or "localhost", int(found[2])
    return network.address_of(service.ready)


def _wait_until_ready(service: Service, process: Process) -> None:
    while not _is_ready(service, process):
        if process.code is not None:
            raise _failed(service, f"{process.ending()} before it was ready. Mend what it reports", process.output())
        if time.monotonic() - process.started > service.timeout:
            late = f"was not ready ({service.ready}) within {service.timeout:g} s"
            raise _failed(service, f"{late}. Mend what it reports, or raise its timeout", process.output())
        time.sleep(0.02)


def _is_ready(service: Service, process: Process) -> bool:
    if network.address_of(service.ready):
        return network.answers(service.ready)
    place = address(service)
    return network.is_listening(*place) if place else service.ready in process.output()


def _failed(service: Service, how: str, output: str = "") -> GateError:
    return GateError(f"The service {shlex.join(service.run)} {how}.", output)
