"""Check that the manual knows every command, or run a lane."""

from ci_tasks import lanes
from ci_tasks.context import Context
from ci_tasks.lanes import requests
from ci_tasks.steps import engine, manual
from ci_tasks.steps.task import Task


def run(context: Context) -> None:
    if context.options.list:
        lanes.show(context)
    elif wanted := requests.of(context.project, context.options):
        lanes.run(context, wanted)
    else:
        _enforce_the_law(context)


def _enforce_the_law(context: Context) -> None:
    if not manual.applies(context.project.settings.manual):
        context.report.hints.append("There is nothing to check: set manual.commands, manual.names or manual.probes.")
        return
    context.install()
    if not context.options.install_only:
        engine.run(context, {"manual": Task(manual.enforce)})
