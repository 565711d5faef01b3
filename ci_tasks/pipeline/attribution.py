"""Runs the retries and probes that the verdict asks for."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from ci_tasks.context import Context
from ci_tasks.errors import GateError, chain
from ci_tasks.pipeline.jobs import Jobs
from ci_tasks.pipeline.plan import divide
from ci_tasks.project import Project
from ci_tasks.runners.model import Job, Pulse, Result, Run, Scope
from ci_tasks.verdict import Attempt, Judgement, Outcome, Trial, judge


class Base:
    """The base's checkout, made when the first probe needs it."""

    def __init__(self, context: Context, commit: str | None, cleanup: contextlib.ExitStack) -> None:
        self._context, self._commit, self._cleanup = context, commit, cleanup
        self._number = 0

    def numbers_above(self, unused: int) -> Iterator[int]:
        """Shard numbers that head has used in no leg so far, whose databases its migrations have not touched."""
        self._number = max(self._number, unused - 1)
        return iter(self._next_number, None)

    def _next_number(self) -> int:
        self._number += 1
        return self._number

    @functools.cached_property
    def project(self) -> Project:
        if self._commit is None:
            raise GateError("there is no base to compare with")
        repo = self._context.project.repo
        root = self._cleanup.enter_context(repo.worktree(self._commit, self._context.folders.temporary("base")))
        if not root.is_dir():
            raise GateError("the project's folder is not there")
        return Project.at(root)


@dataclass
class Case:
    """One failure, and the evidence about it so far."""

    result: Result
    job: Job  # the shard in which it failed
    earlier: Sequence[Result]  # what ran before it there
    strict: bool
    evidence: dict[Trial, Attempt] = field(default_factory=dict)
    last_on_head: Run = field(default_factory=Run)

    @property
    def next(self) -> Judgement | Trial:
        return judge(self.evidence, strict=self.strict, first=self.result.fault)

    def scope(self, trial: Trial) -> Scope:
        tests = [*(self.earlier if trial in (Trial.REPLAY, Trial.BASE_REPLAY) else ()), self.result]
        return Scope(files={result.file for result in tests}, tests=[result.test for result in tests])


def retry(cases: Sequence[Case], jobs: Jobs) -> None:
    """The trials on head. The leg's services are still up."""
    context = jobs.context
    for case in cases:
        while isinstance(trial := case.next, Trial) and not trial.at_base:
            with context.terminal.busy(f"{trial.capitalize()} of {case.result.test}"):
                case.last_on_head = context.project.runner.run(jobs.new(trial, case.scope(trial)), Pulse())
            case.evidence[trial] = _attempt(case.result, case.last_on_head)


def probe(cases: Sequence[Case], jobs: Jobs, base: Base) -> None:
    """The trials at the base. Head's services are down, so that the base's own can have their ports."""
    context, jobs = jobs.context, replace(jobs, numbers=base.numbers_above(next(jobs.numbers)))
    for case in cases:
        while isinstance(trial := case.next, Trial):
            try:
                with context.terminal.busy(f"{trial.capitalize()} of {case.result.test} at the base"):
                    run = _run_at_base(case, trial, jobs, base.project)
                case.evidence[trial] = attempt = _attempt(case.result, run)
                _check_inputs(case, attempt, context.project, base.project)
            except GateError as error:
                for cause in chain(error):
                    context.terminal.output("the base", cause.output)
                case.evidence[trial] = Attempt(Outcome.VOID, why=" ".join(map(str, chain(error))))


def _run_at_base(case: Case, trial: Trial, jobs: Jobs, base: Project) -> Run:
    if not (base.root / case.result.file).exists():
        return Run()
    head = jobs.context
    folder, log = head.folders.temporary("env"), head.folders.logs / "install-base.log"
    environment = base.runner.borrow(head.project.runner, head.environment, case.last_on_head, folder, log)
    _, legs = divide(base, [case.result.file], everything=False)  # the change may have renamed it, or moved the test
    name = legs[0].name if legs else jobs.name
    jobs = replace(jobs, name=name, context=replace(head, project=base, environment=environment))
    job = replace(jobs.new(trial, case.scope(trial)), head=head.project.root, collect_only=trial is Trial.LOOKUP)
    with jobs.services(f"{trial}-service"):
        return base.runner.run(job, Pulse())


def _check_inputs(case: Case, at_base: Attempt, head: Project, base: Project) -> None:
    """A failure unlike head's may come from the lack of a file that head had, and that no checkout brings."""
    here, there = _attempt(case.result, case.last_on_head).fault, at_base.fault
    if at_base.outcome is Outcome.FAILED and (here.kind, here.message) != (there.kind, there.message):
        for path in cast(list[str], case.last_on_head.notes.get("read", [])):
            if path not in head.repo.tree.blobs and not (base.root / path).exists():
                raise GateError(f"it lacks {path}, which head used and git ignores")


def _attempt(wanted: Result, run: Run) -> Attempt:
    if run.problems:
        return Attempt(Outcome.VOID, why=run.problems[0].message)
    results = {result.test: result for result in run.results}
    found = results.get(wanted.test) or results.get(wanted.file)  # a file that skips as a whole
    return Attempt(found.outcome, found.fault) if found else Attempt(Outcome.ABSENT)
