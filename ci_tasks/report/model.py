"""Everything that one gate found, and the answer that follows from it."""

import json
import time
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ci_tasks.errors import GateError
from ci_tasks.runners.model import Result
from ci_tasks.verdict import Judgement, Outcome

SCHEMA = 1


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    WARNED = "warned"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class StepResult:
    name: str
    status: Status
    note: str = ""
    output: str = ""
    seconds: float = 0.0


@dataclass(frozen=True)
class Failure:
    result: Result
    leg: str
    judgement: Judgement
    command: str  # reproduces it


@dataclass
class Report:
    gate: str
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    steps: list[StepResult] = field(default_factory=list)
    results: dict[str, list[Result]] = field(default_factory=dict)  # leg → the first run of each test
    hints: list[str] = field(default_factory=list)  # for the last lines on the terminal
    fields: dict[str, Any] = field(default_factory=dict)  # the JSON fields that are particular to a gate
    started: float = field(default_factory=time.monotonic)

    @property
    def green(self) -> bool:
        return (
            not self.problems
            and all(failure.judgement.verdict.excused for failure in self.failures)
            and all(step.status is not Status.FAILED for step in self.steps)
        )

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(result.outcome for results in self.results.values() for result in results)
        return {outcome.value: found[outcome] for outcome in (Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED)}

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def as_json(self) -> dict[str, Any]:
        red_steps = [f"The step {step.name} failed: {step.note}" for step in self.steps if step.status is Status.FAILED]
        return {
            "schema": SCHEMA,
            "gate": self.gate,
            "green": self.green,
            "problems": self.problems + red_steps,
            "warnings": self.warnings,
            **self.fields,
            "counts": self.counts,
            "failures": [_failure(failure) for failure in self.failures],
            "steps": [
                {"name": step.name, "status": step.status, "note": step.note, "seconds": round(step.seconds, 2)}
                for step in self.steps
            ],
            "seconds": round(self.seconds, 2),
        }


def _failure(failure: Failure) -> dict[str, Any]:
    file, line = failure.result.location or (failure.result.file, None)
    return {
        "test": failure.result.test,
        "verdict": failure.judgement.verdict,
        "reason": failure.judgement.reason,
        "leg": failure.leg,
        "file": file,
        "line": line,
        "command": failure.command,
    }


def merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """The JSON of two sessions that were given one file, as bare `nox` gives light and touched."""
    lists = {name: earlier[name] + later[name] for name in ("problems", "warnings", "failures", "steps")}
    return earlier | later | lists | {"green": earlier["green"] and later["green"]}


def write_json(path: Path, document: dict[str, Any]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
    except OSError as error:
        raise GateError(
            f"The report cannot be written to {path}: {error.strerror}. Give --json another file."
        ) from None
