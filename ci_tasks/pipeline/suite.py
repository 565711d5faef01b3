"""Runs a plan's legs one after another, and puts what they found into the report."""

import contextlib
import shlex
import time
from collections.abc import Sequence

from ci_tasks import verdict
from ci_tasks.context import Context
from ci_tasks.errors import GateError, chain
from ci_tasks.pipeline import attribution, shards, timings
from ci_tasks.pipeline.attribution import Base, Case
from ci_tasks.pipeline.jobs import Jobs
from ci_tasks.pipeline.plan import Plan, PlannedLeg
from ci_tasks.pipeline.shards import FirstRun
from ci_tasks.report import junit
from ci_tasks.report.model import Failure
from ci_tasks.runners.model import Scope
from ci_tasks.system import machine
from ci_tasks.verdict import Judgement, Outcome, Verdict

MOST_SHOWN = 10  # failures of one leg whose output is printed
SLOW_SERIAL = 30.0  # seconds


def run(
    context: Context, plan: Plan, *, mode: str = "off", whole_suite: bool = False, timed: bool = True
) -> dict[str, FirstRun]:
    """The caller holds the box lock, and has installed the project.

    `mode` is the attribution setting. A lane is not `timed`, since its long runs would unbalance the gates' shards.
    """
    context.project.repo.sweep_worktrees()
    runs = {}
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(lambda: junit.write(context.report, context.folders.logs / "junit.xml"))
        base = Base(context, plan.base, cleanup)
        for leg in plan.legs:
            try:
                runs[leg.name] = _run_leg(Jobs(context, plan, leg.name), leg, base, mode, whole_suite)
            except GateError as error:
                for cause in chain(error):
                    context.terminal.output(leg.name, cause.output)
                    context.report.problems.append(str(cause))
            if timed:
                whole_files = leg.share[0].count == 1 and not any("::" in unit for unit in plan.leave_out)
                results = context.report.results.get(leg.name, ())
                timings.remember(context.project.root, timings.of(results), whole_files=whole_files)
    return runs


def _run_leg(jobs: Jobs, leg: PlannedLeg, base: Base, mode: str, whole_suite: bool) -> FirstRun:
    context, plan, started = jobs.context, jobs.plan, time.monotonic()
    cases: list[Case] = []
    obstacle: str | None = "this gate does not retry" if mode == "off" else None
    try:
        with jobs.services("service"):
            first = shards.run(jobs, leg, Scope(plan.claims, plan.leave_out), whole_suite=whole_suite)
            cases = cases_of(first, strict=mode == "strict")
            _record(context, leg, first, cases, time.monotonic() - started)
            obstacle = obstacle or verdict.obstacle(len(cases), bool(first.problems))
            if not obstacle:
                attribution.retry(cases, jobs)
        if not obstacle:
            attribution.probe(cases, jobs, base)
    finally:
        context.report.failures += [failure(context, case, obstacle or "the gate stopped first") for case in cases]
    for test in (case.result.test for case in cases if getattr(case.next, "verdict", None) is Verdict.FLAKY):
        context.report.warnings.append(f"{test} is flaky. To reproduce it: ci-tasks stress {shlex.quote(test)}")
    return first


def cases_of(first: FirstRun, *, strict: bool = False) -> list[Case]:
    return [
        Case(result, job, run.results[:position] if strict else (), strict)
        for job, run in first.shards
        for position, result in enumerate(run.results)
        if result.outcome is Outcome.FAILED
    ]


def failure(context: Context, case: Case, otherwise: str) -> Failure:
    """The case with its judgement, or unattributed for the given reason if its evidence is not complete."""
    judgement = case.next if isinstance(case.next, Judgement) else Judgement(Verdict.UNATTRIBUTED, otherwise)
    return Failure(case.result, case.job.name, judgement, context.project.runner.reproduce(case.result, case.job))


def _record(context: Context, leg: PlannedLeg, first: FirstRun, cases: Sequence[Case], seconds: float) -> None:
    project, report, results = context.project, context.report, first.results
    report.results[leg.name] = results
    for case in cases[:MOST_SHOWN]:
        context.terminal.output(case.result.test, case.result.text)
    for number, problem in enumerate(first.problems):
        if number < MOST_SHOWN:
            context.terminal.output(leg.name, problem.output)
        report.problems.append(problem.message)
    serial = len(first.shards) == 1 and not project.runner.shards_itself(project.leg(leg.name))
    unasked = project.settings.shards == 1 and not (context.options.shards or project.leg(leg.name).shards)
    if serial and unasked and seconds > SLOW_SERIAL and machine.cores() > 1:
        report.hints.append(
            f'The leg {leg.name} ran in one process. If its tests can share a box, set shards = "auto".'
        )
