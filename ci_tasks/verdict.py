"""First run, retry and probe → whose failure it is."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

__all__ = ["CAP", "Attempt", "Fault", "Judgement", "Outcome", "Trial", "Verdict", "judge", "obstacle"]

CAP = 5  # failing tests in one leg on one runner; more than that is a broken change, not bad luck


class Verdict(StrEnum):
    FLAKY = "flaky"
    ALREADY_FAILING = "already-failing"
    INTRODUCED = "introduced"
    INCONCLUSIVE = "inconclusive"
    UNATTRIBUTED = "unattributed"

    @property
    def excused(self) -> bool:
        return self in (Verdict.FLAKY, Verdict.ALREADY_FAILING)


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    ABSENT = "absent"  # the runner collected properly, and there is no such test
    VOID = "void"  # the run proves nothing: it crashed, could not be built, or ran the wrong code


class Trial(StrEnum):
    """A focused run that gathers evidence about one failure."""

    RETRY = "retry"  # alone, on head
    REPLAY = "replay"  # after the tests that preceded it in its shard, on head
    PROBE = "probe"  # alone, at the base
    BASE_REPLAY = "base-replay"
    LOOKUP = "lookup"  # collected at the base, but not run; passes if the test is there

    @property
    def at_base(self) -> bool:
        return self not in (Trial.RETRY, Trial.REPLAY)


@dataclass(frozen=True)
class Fault:
    """How a test failed."""

    kind: str = ""  # the exception's type
    message: str = ""
    in_setup: bool = False
    missing: bool = False  # a module or file was not there
    unreachable: bool = False  # a server refused the connection
    subtests: frozenset[str] = frozenset()
    parent_messages: int = 0  # places at which a subtest's parents logged: any may be a failure of their own


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    fault: Fault = Fault()
    why: str = ""  # what made it void


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str


def obstacle(failures: int, unnamed: bool) -> str | None:
    """Why a leg's failures get no retry and stay unattributed, or None if they can be judged."""
    if unnamed:
        return "not retried: something else in its leg failed without a name"
    if failures > CAP:
        return f"not retried: its leg has more than {CAP} failing tests"
    return None


def judge(evidence: Mapping[Trial, Attempt], *, strict: bool = False, first: Fault | None = None) -> Judgement | Trial:
    """The judgement on a test that failed its `first` run, or the trial that is needed next."""
    if (retry := evidence.get(Trial.RETRY)) is None:
        return Trial.RETRY
    if retry.outcome is Outcome.PASSED:
        return _strictly(evidence) if strict else Judgement(Verdict.FLAKY, "passed when retried")
    if retry.outcome is not Outcome.FAILED:
        return _unproved("the retry", retry)
    if (probe := evidence.get(Trial.PROBE)) is None:
        return Trial.PROBE
    judgement = _against_base(retry, probe, strict)
    if strict and first and judgement.verdict.excused:  # alone, it may fail only for want of the tests before it
        return _against_base(Attempt(Outcome.FAILED, first), probe, strict)
    return judgement


def _strictly(evidence: Mapping[Trial, Attempt]) -> Judgement | Trial:
    """A test that passes alone may still be this change's fault: through pollution, or by being new."""
    if (replay := evidence.get(Trial.REPLAY)) is None:
        return Trial.REPLAY
    if replay.outcome is Outcome.FAILED:
        if (at_base := evidence.get(Trial.BASE_REPLAY)) is None:
            return Trial.BASE_REPLAY
        compared = _against_base(replay, at_base, strict=True)
        verdict = Verdict.FLAKY if compared.verdict.excused else compared.verdict
        return Judgement(verdict, f"passes alone and fails after its shard's earlier tests; {compared.reason}")
    if replay.outcome is not Outcome.PASSED:
        return _unproved("the replay", replay)
    if (lookup := evidence.get(Trial.LOOKUP)) is None:
        return Trial.LOOKUP
    if lookup.outcome is Outcome.ABSENT:
        return Judgement(Verdict.INTRODUCED, "flaky, and this change added it")
    if lookup.outcome is not Outcome.PASSED:
        return _unproved("the base", lookup)
    return Judgement(Verdict.FLAKY, "passed when retried and when replayed")


def _against_base(head: Attempt, base: Attempt, strict: bool) -> Judgement:
    if base.outcome is Outcome.PASSED:
        return Judgement(Verdict.INTRODUCED, "passes at the base")
    if base.outcome is Outcome.ABSENT:
        return Judgement(Verdict.INTRODUCED, "the base has no such test")
    if base.outcome is not Outcome.FAILED:
        return _unproved("the base", base)
    here, there = head.fault, base.fault
    if there.in_setup:
        return Judgement(Verdict.INCONCLUSIVE, f"the base fails in set-up, which proves nothing ({there.kind})")
    if there.unreachable:
        return Judgement(Verdict.INCONCLUSIVE, "the base cannot reach a server, which proves nothing")
    if there.missing and (there.kind, there.message) != (here.kind, here.message):
        return Judgement(Verdict.INCONCLUSIVE, f"the base lacks a module or file ({there.message})")
    if there.subtests and (new := here.subtests - there.subtests):
        return Judgement(Verdict.INTRODUCED, f"the subtest {min(new)} does not fail at the base")
    if here.parent_messages > there.parent_messages:
        return Judgement(Verdict.INCONCLUSIVE, "its parent test says more than at the base, and may fail by itself")
    if strict and there.kind != here.kind:
        return Judgement(Verdict.INTRODUCED, f"fails with {here.kind}, but with {there.kind} at the base")
    return Judgement(Verdict.ALREADY_FAILING, "fails at the base too")


def _unproved(where: str, attempt: Attempt) -> Judgement:
    what = {Outcome.SKIPPED: "skipped the test", Outcome.ABSENT: "did not find the test"}
    return Judgement(Verdict.INCONCLUSIVE, f"{where} {what.get(attempt.outcome, f'proves nothing: {attempt.why}')}")
