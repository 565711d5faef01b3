"""Run the whole suite with no retries, then the steps that are too slow for a pull request."""

from ci_tasks.context import Context
from ci_tasks.pipeline import opening, suite, tallies
from ci_tasks.pipeline import plan as plans
from ci_tasks.pipeline.plan import Plan
from ci_tasks.project import Project
from ci_tasks.steps import engine


def run(context: Context) -> None:
    if context.options.install_only:
        install(context)
        return
    plan = plans.for_everything(context.project)
    context.report.fields |= plan.fields()
    opening.show_plan(context.terminal, plan, in_full=context.options.plan)
    if not context.options.plan:
        with context.box_lock():
            check(context, plan)


def check(context: Context, plan: Plan) -> None:
    """All that `full` proves. The caller holds the box lock."""
    install(context)
    runs = suite.run(context, plan, whole_suite=True)
    tallies.conclude(context, [tallies.gather(context, runs)])
    engine.run(context, steps(context.project))


def steps(project: Project) -> engine.Steps:
    """What runs beside the suite; empty if nothing does."""
    declared = project.settings.full.steps
    return dict(declared) if any(declared.values()) else {}


def install(context: Context) -> None:
    context.install(engine.programs(steps(context.project)))
