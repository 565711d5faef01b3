"""pytest as a runner."""

import functools
import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ci_tasks.config import Leg, Settings
from ci_tasks.config.steps import Step
from ci_tasks.errors import GateError
from ci_tasks.runners.model import Job, Pulse, Result, Run, Scope
from ci_tasks.runners.pytest import choosing, ini, manifests
from ci_tasks.runners.pytest.sources import Sources
from ci_tasks.selector import Graph, Rules
from ci_tasks.steps.task import Task
from ci_tasks.system.environment import Environment
from ci_tasks.system.git import Repo

if TYPE_CHECKING:
    from ci_tasks.context import Context

PARSERS = ("ast", "tokenize", "libcst", "astroid")


class Runner:
    """What only a run needs is imported late, so that a plan starts quickly."""

    noun = "test file"

    def __init__(self, repo: Repo, settings: Settings) -> None:
        self.repo, self.settings = repo, settings
        self._own_environment: Environment | None = None

    def legs(self) -> Mapping[str, Leg]:
        return self.settings.legs

    @functools.cached_property
    def _sources(self) -> Sources:
        legs = [Leg(), *self.legs().values()]
        return Sources(self.repo, [(leg, self._ini(leg)) for leg in legs])

    def _ini(self, leg: Leg) -> ini.Ini:
        return ini.read(self.repo, leg.root, (*self.settings.args, *leg.args))

    def tests(self) -> Collection[str]:
        return self._sources.tests

    def unit(self, name: str) -> str | None:
        return choosing.unit(name, self.tests())

    def choosing(self, leg: Leg, units: Collection[str], marker: str) -> Sequence[str]:
        return choosing.arguments(leg.root, units, marker)

    def graph(self, changed: Collection[str], rules: Rules) -> Graph:
        return self._sources.graph(changed, rules)

    def is_code(self, path: str) -> bool:
        return path.endswith((".py", *manifests.NATIVE)) or manifests.kind(path) is not None

    def laws(self) -> Scope:
        imports = self.settings.laws.imports
        return Scope(files=self._sources.importers_of(PARSERS if imports is None else imports), unfiltered=True)

    def checks(self) -> Mapping[str, Task | Step]:
        from ci_tasks.runners.pytest import checks

        return checks.for_project(self.repo.root)

    def package(self, context: "Context") -> str:
        from ci_tasks.runners.pytest import package

        return package.check(context)

    def is_installed(self, environment: Environment, tools: Collection[str] = ()) -> bool:
        from ci_tasks.runners.pytest import install

        return environment.venv is None or install.is_current(self.repo, self.settings, environment.venv, tools)

    def install(self, environment: Environment, log: Path, tools: Collection[str] = ()) -> None:
        from ci_tasks.runners.pytest import install

        if environment.venv:
            install.install(self.repo, self.settings, environment.venv, log, tools)

    def borrow(self, head: Self, environment: Environment, retry: Run, folder: Path, log: Path) -> Environment:
        from ci_tasks.runners.pytest import borrow

        lacking = borrow.lacking(self.repo, self.settings, head.repo, head.settings)
        if environment.venv is None and lacking:
            raise GateError(f"its {lacking} differ from head's, and --no-venv installs nothing")
        if environment.venv is None or not (lacking or borrow.may_leak(environment.venv, retry)):
            return borrow.moved(environment, head.repo.root, self.repo.root, borrow.sources(retry))
        if self._own_environment is None:
            own = Environment.of(environment.venv.create(folder / "venv"))
            self.install(own, log)
            self._own_environment = own
        return borrow.moved(self._own_environment, head.repo.root, self.repo.root)

    def shards_itself(self, leg: Leg) -> bool:
        return self._ini(leg).has_workers

    def run(self, job: Job, pulse: Pulse) -> Run:
        from ci_tasks.runners.pytest import launch

        if job.race:
            raise GateError("pytest has no race detector. Leave out --race, which is for Go.")
        return launch.run(self.repo, self.settings, job, pulse)

    def reproduce(self, result: Result, job: Job) -> str:
        variables = {name: job.environment.variables[name] for name in job.leg.env}
        variables["PYTHONHASHSEED"] = job.environment.variables.get("PYTHONHASHSEED") or str(job.seed)
        folder, venv = self.repo.root / job.leg.root, job.environment.venv
        python = os.path.relpath(venv.python, folder) if venv else "python"
        test = result.test.removeprefix(f"{job.leg.root}/")
        command = shlex.join([python, "-m", "pytest", *self.settings.args, *choosing.without_files(job.leg.args), test])
        command = " ".join([*(f"{name}={shlex.quote(value)}" for name, value in variables.items()), command])
        return f"(cd {shlex.quote(job.leg.root)} && {command})" if job.leg.root else command
