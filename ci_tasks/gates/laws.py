"""Run the tests that read the tree and refuse a shape."""

from functools import partial

from ci_tasks.context import Context
from ci_tasks.steps import engine, laws
from ci_tasks.steps.task import Task


def run(context: Context) -> None:
    scope = context.project.runner.laws()
    if not scope.files:
        context.report.hints.append("There are no laws: no test file imports a parser of source code.")
        return
    context.install()
    if not context.options.install_only:
        engine.run(context, {"laws": Task(partial(laws.enforce, scope))})
