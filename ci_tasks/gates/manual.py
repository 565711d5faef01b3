"""Check that the manual knows every command."""

from ci_tasks.context import Context
from ci_tasks.steps import engine, manual
from ci_tasks.steps.task import Task


def run(context: Context) -> None:
    if not manual.applies(context.project.settings.manual):
        context.report.hints.append("There is nothing to check: set manual.commands, manual.names or manual.probes.")
        return
    context.install()
    if not context.options.install_only:
        engine.run(context, {"manual": Task(manual.enforce)})
