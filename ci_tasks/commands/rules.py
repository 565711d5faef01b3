"""Compare the rulesets with the workflows and, given a token, with what GitHub enforces."""

import argparse
from pathlib import Path

from ci_tasks.project import Project
from ci_tasks.report.model import Report
from ci_tasks.report.terminal import Terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the report here, green or red")


def run(options: argparse.Namespace, terminal: Terminal) -> bool:
    from ci_tasks import gates  # late: the other commands need not pay for these
    from ci_tasks.rulesets import audit

    report = Report("rules")
    with gates.reporting(report, terminal, options.json):
        audit.run(Project.around(Path.cwd()), report, terminal)
    return report.green
