"""Tells the gate of each test as it starts and ends."""

from __future__ import annotations

import traceback
from collections.abc import Generator
from typing import Any

import pytest

from .faults import describe
from .orders import Orders
from .scope import IDS


class Results:
    def __init__(self, orders: Orders, config: pytest.Config) -> None:
        self._orders, self._config = orders, config
        self._reports: dict[str, list[pytest.TestReport]] = {}
        self._fixtures: dict[object, str] = {}  # the code of each that outlives a test → its name

    def _id(self, nodeid: str) -> str | None:
        """None in xdist's controller, which collects nothing: its workers report for themselves."""
        return self._config.stash.get(IDS, {}).get(nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        if (answer := (yield)).excinfo:  # an interrupt, at which pluggy would warn of this hook
            return
        report = answer.get_result()
        if report.failed:
            message = f"{self._orders.id_of(collector)} cannot be collected. Mend what pytest reports."
            self._orders.tell("problem", message=message, output=report.longreprtext, unloadable=True)
        elif report.skipped:
            self._orders.tell(
                "uncollected", test=self._orders.id_of(collector), outcome="skipped", text=_reason(report)
            )

    def pytest_sessionstart(self) -> None:
        # The flaky plugin tells nobody of the failures that it retries. Its mark is declared by now.
        if plugin := self._config.pluginmanager.get_plugin("flaky"):
            self._config.pluginmanager.unregister(plugin)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._orders["collect_only"]:
            return None
        for item in session.items:
            self._orders.tell("result", test=self._id(item.nodeid), outcome="passed")
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if test := self._id(nodeid):
            self._orders.tell("start", test=test)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed:  # on the report, which also comes back from a forked test
            report.ci_tasks_failure = describe(item, call, self._orders)
            if call.when == "teardown" and call.excinfo and (fixture := self._foreign_fixture(item, call.excinfo)):
                message = f"The fixture {fixture} fails in teardown, after a test that does not use it. Mend it."
                self._orders.tell("problem", message=message, output="")

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        if fixturedef.scope != "function":
            self._fixtures[getattr(fixturedef.func, "__code__", None)] = fixturedef.argname

    def _foreign_fixture(self, item: pytest.Item, error: pytest.ExceptionInfo[BaseException]) -> str | None:
        """pytest blames the last test in a fixture's scope, which would pass its retry as if it were flaky."""
        names = (self._fixtures.get(frame.f_code) for frame, _ in traceback.walk_tb(error.tb))
        return next((name for name in names if name and name not in getattr(item, "fixturenames", ())), None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._id(report.nodeid):
            self._reports.setdefault(report.nodeid, []).append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        reports = self._reports.pop(nodeid, [])
        if outcome := _outcome(reports):
            seconds = sum(report.duration for report in reports if not _is_subtest(report))
            self._orders.tell("result", test=self._id(nodeid), seconds=seconds, **outcome)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if not hasattr(self._config, "workerinput"):
            self._orders.tell("finished")


def _outcome(reports: list[pytest.TestReport]) -> dict[str, Any] | None:
    """Any phase or subtest that failed fails the test: unittest reports the parent of a failed subtest as passed."""
    if failed := [report for report in reports if report.outcome not in ("passed", "skipped")]:
        found = getattr(failed[0], "ci_tasks_failure", {})
        fault = {
            **found.get("fault", {}),
            "in_setup": failed[0].when == "setup" or found.get("fault", {}).get("in_setup", False),
            "subtests": [report.head_line for report in failed if _is_subtest(report)],
        }
        captured = [f"{f' {title} ':-^80}\n{text}" for title, text in failed[-1].sections]
        text = "\n".join([*(report.longreprtext for report in failed), *captured])
        return {"outcome": "failed", "fault": fault, "text": text, "location": found.get("location")}
    own = [report for report in reports if not _is_subtest(report)]
    if skipped := [report for report in own if report.skipped]:
        return {"outcome": "skipped", "text": _reason(skipped[0])}
    return {"outcome": "passed"} if any(report.when == "call" for report in reports) else None


def _is_subtest(report: pytest.TestReport) -> bool:
    return type(report).__name__.lower() == "subtestreport"


def _reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    return (
        report.longrepr[2]
        if isinstance(report.longrepr, tuple)
        else f"expected to fail: {getattr(report, 'wasxfail', '')}"
    )
