"""Run the whole suite, with no retries."""

from ci_tasks.context import Context
from ci_tasks.pipeline import opening, suite, tallies
from ci_tasks.pipeline import plan as plans
from ci_tasks.pipeline.plan import Plan


def run(context: Context) -> None:
    if context.options.install_only:
        context.install()
        return
    plan = plans.for_everything(context.project)
    context.report.fields |= plan.fields()
    opening.show_plan(context.terminal, plan, in_full=context.options.plan)
    if not context.options.plan:
        with context.box_lock():
            check(context, plan)


def check(context: Context, plan: Plan) -> None:
    """All that `full` proves. The caller holds the box lock."""
    context.install()
    runs = suite.run(context, plan, whole_suite=True)
    tallies.conclude(context, [tallies.gather(context, runs)])
