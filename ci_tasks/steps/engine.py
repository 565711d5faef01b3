"""Runs steps side by side, and reports them in the order written."""

import graphlib
import hashlib
import shlex
import time
from collections.abc import Collection, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from urllib.parse import quote

from ci_tasks.config.steps import Step
from ci_tasks.context import Context
from ci_tasks.errors import GateError, chain, some, suggest
from ci_tasks.patterns import matches
from ci_tasks.report.model import Status, StepResult
from ci_tasks.steps.task import Task
from ci_tasks.system import machine, process, threads
from ci_tasks.system.git import Repo

Steps = Mapping[str, Task | Step | None]  # None: switched off

AT_ONCE = 8  # or one a core, if that is more: steps often wait on the disk or the network


def run(context: Context, steps: Steps, changed: Collection[str] | None = None) -> None:
    """`changed` is None where there is no history to compare with; every `paths` step then runs."""
    tasks = {name: _as_task(name, step) for name, step in steps.items() if step is not None}
    order = _order(tasks, steps)
    waiting: list[str] = []
    running: dict[Future[StepResult], str] = {}
    results: dict[str, StepResult] = {}
    unreported, width = list(tasks), max(map(len, tasks), default=0)
    with threads.pool(max(AT_ONCE, machine.cores())) as pool:
        while order.is_active():
            waiting = sorted([*waiting, *order.get_ready()], key=list(tasks).index)
            for name in _startable(waiting, running.values(), tasks):
                waiting.remove(name)
                running[pool.submit(_run_one, context, name, tasks[name], changed)] = name
            with context.terminal.busy(f"Running {', '.join(running.values())}", logged=False):
                done = wait(running, return_when=FIRST_COMPLETED).done
            for future in done:
                order.done(name := running.pop(future))
                results[name] = future.result()
            while unreported and unreported[0] in results:
                context.report.steps.append(results[unreported.pop(0)])
                context.terminal.step(context.report.steps[-1], width)
    for name in tasks:
        context.terminal.output(name, results[name].output)


def programs(steps: Steps) -> set[str]:
    """What the steps need installed: the first word of each command, or the module after `python -m`."""
    commands = [(step.step if isinstance(step, Task) else step).run for step in steps.values() if step]
    return {run[2] if run[1:2] == ("-m",) and len(run) > 2 else run[0] for run in commands if run}


def command(context: Context, name: str, step: Step) -> str:
    """Run a step's command in the project's folder, and return its output."""
    log = context.folders.logs / f"step-{quote(name, safe='=,')[:200]}.log"
    variables = context.environment.updated(step.env).variables
    done = process.run(step.run, context.project.root, variables, log, step.timeout or context.project.settings.timeout)
    if not process.succeeded(done):
        raise GateError(f"{shlex.join(step.run)} {done.ending()}", done.output())
    return done.output()


def _as_task(name: str, step: Task | Step) -> Task:
    if isinstance(step, Task):
        return step

    def act(context: Context) -> None:
        command(context, name, step)

    return Task(act, step)


def _order(tasks: Mapping[str, Task], known: Collection[str]) -> graphlib.TopologicalSorter[str]:
    for name, task in tasks.items():
        for other in task.step.after:
            if other not in known:
                raise GateError(f"The step {name} comes after {other}, which is no step. {suggest(other, known)}")
    order = graphlib.TopologicalSorter({name: tasks.keys() & task.step.after for name, task in tasks.items()})
    try:
        order.prepare()
    except graphlib.CycleError as error:
        raise GateError(f"The steps wait for each other: {' after '.join(error.args[1][::-1])}. Remove one.") from None
    return order


def _startable(waiting: list[str], running: Collection[str], tasks: Mapping[str, Task]) -> list[str]:
    """A clean step runs alone, so that what changes in the tree is its doing."""
    if any(tasks[name].step.clean for name in running):
        return []
    return [name for name in waiting if not tasks[name].step.clean] or ([] if running else waiting[:1])


def _run_one(context: Context, name: str, task: Task, changed: Collection[str] | None) -> StepResult:
    if reason := _reason_to_skip(context, task.step, changed):
        return StepResult(name, Status.SKIPPED, reason)
    started, repo = time.monotonic(), context.project.repo
    try:
        before = _uncommitted_contents(repo) if task.step.clean else {}
        note = task.act(context)
        if task.step.clean and (differing := before.items() ^ _uncommitted_contents(repo).items()):
            raise GateError(f"it changed {some({path for path, _ in differing})}. Commit what it wrote, or mend it")
    except GateError as error:
        causes, status = chain(error), Status.WARNED if task.step.advisory else Status.FAILED
        output = "\n".join(cause.output for cause in causes)
        return StepResult(name, status, " ".join(map(str, causes)), output, time.monotonic() - started)
    return StepResult(name, Status.PASSED, note or "", seconds=time.monotonic() - started)


def _reason_to_skip(context: Context, step: Step, changed: Collection[str] | None) -> str | None:
    if step.paths and changed is not None and not any(matches(step.paths, path) for path in changed):
        return f"nothing changed in {', '.join(step.paths)}"
    return lacking(context, step)


def lacking(context: Context, step: Step) -> str | None:
    """The first of the step's `needs` that this machine does not meet, as a reason to skip it."""
    variables = context.environment.updated(step.env).variables
    for need in step.needs:
        if not (
            variables.get(need[1:]) if need.startswith("$") else process.which(need, context.project.root, variables)
        ):
            return f"needs {need}"
    return None


def _uncommitted_contents(repo: Repo) -> dict[str, bytes | None]:
    files = {path: repo.root / path for path in repo.status() if "__pycache__/" not in path}
    return {
        path: hashlib.sha256(file.read_bytes()).digest() if file.is_file() else None for path, file in files.items()
    }
