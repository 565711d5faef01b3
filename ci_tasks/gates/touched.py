"""Run the tests that this change can reach, and tell whose each failure is."""

from ci_tasks.context import Context
from ci_tasks.pipeline import change as changes
from ci_tasks.pipeline import opening
from ci_tasks.pipeline import plan as plans
from ci_tasks.pipeline.plan import Plan


def run(context: Context) -> None:
    if context.options.install_only:
        context.install()
        return
    plan = _plan(context)
    context.report.fields |= plan.fields()
    opening.show_plan(context.terminal, plan, in_full=context.options.plan)
    if plan.legs and not context.options.plan:
        _run(context, plan)


def _plan(context: Context) -> Plan:
    project, options = context.project, context.options
    context.report.fields |= {"head": project.repo.head, "base": None, "everything": False, "selected": [], "legs": []}
    change = changes.find(project, options.base, dirty=options.dirty)
    if not options.dirty:
        changes.refuse_uncommitted(project)
    opening.show_change(context.terminal, change)
    if not change.paths and not change.unknown:
        context.report.warnings.append("Nothing differs from the base, so nothing ran. Try -- --base HEAD~1.")
    return plans.for_change(project, change)


def _run(context: Context, plan: Plan) -> None:
    from ci_tasks.pipeline import suite  # late: a plan need not pay for it

    with context.box_lock():
        context.install()
        suite.run(context, plan, mode=context.project.settings.touched.attribution)
    counts = context.report.counts
    if context.report.green and not counts["passed"] and not counts["failed"]:
        what = "Every selected test was skipped" if counts["skipped"] else "The selection holds no test to run"
        context.report.warnings.append(f"{what}, so this green proves nothing about the change.")
