"""Show the chain from this change to a test, or from a source file to the tests that it would select."""

import argparse
import os
from pathlib import Path

from ci_tasks.errors import GateError, plural
from ci_tasks.pipeline import change as changes
from ci_tasks.project import Project
from ci_tasks.report.terminal import Terminal
from ci_tasks.report.text import one_line
from ci_tasks.selector import Selection, select


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a test file, a test id or any other file of the project")
    parser.add_argument("--base", metavar="REF", help="compare with this commit, not the trunk (or $BASE)")


def run(options: argparse.Namespace, terminal: Terminal) -> bool:
    project = Project.around(Path.cwd())
    typed = options.path.partition("::")[0].replace("\\", "/")
    path = Path(os.path.relpath(Path.cwd().resolve() / typed, project.root)).as_posix()
    change = changes.find(project, options.base or os.environ.get("BASE") or None, dirty=True)
    if path in project.runner.tests():
        _explain_test(path, project, change, terminal)
    elif (project.root / path).is_file() or path in change.paths:
        _explain_source(path, project, terminal)
    else:
        raise GateError(f"{options.path} is not a file of this project. Give the path of a test or of a source file.")
    return True


def _explain_test(test: str, project: Project, change: changes.Change, terminal: Terminal) -> None:
    selection = select(change.paths, project.runner.graph(change.paths, project.rules), project.rules)
    if selection.chain(test):
        terminal.say((one_line(test), "bold"), " is selected:")
        _show_chain(test, selection, terminal)
    elif change.unknown or selection.everything:
        why = change.origin if change.unknown else "; ".join(map(": ".join, selection.widened.items()))
        terminal.say((one_line(test), "bold"), f" is selected, as everything is: {one_line(why)}.")
    else:
        changed = plural(len(change.paths), "changed file")
        terminal.say((one_line(test), "bold"), f" is not selected: it reaches none of the {changed}.")


def _explain_source(path: str, project: Project, terminal: Terminal) -> None:
    selection = select([path], project.runner.graph([path], project.rules), project.rules)
    what = (
        f"everything: {selection.widened[path]}"
        if selection.everything
        else plural(len(selection.tests), project.runner.noun)
    )
    terminal.say("A change to ", (one_line(path), "bold"), f" selects {what}.")
    for test in sorted(selection.tests.intersection(selection.via)):
        terminal.say(
            "  ", (one_line(test), "bold"), one_line("".join(f" -> {node}" for node in selection.chain(test)[1:]))
        )


def _show_chain(test: str, selection: Selection, terminal: Terminal) -> None:
    nodes = selection.chain(test)
    for depth, node in enumerate(nodes):
        terminal.say("  -> " if depth else "  ", one_line(node), (" (changed)" if node == nodes[-1] else "", "yellow"))
