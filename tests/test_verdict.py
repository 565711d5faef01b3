import random

import pytest

from ci_tasks.verdict import Attempt, Fault, Judgement, Outcome, Trial, Verdict, judge, obstacle

PASSED, SKIPPED, ABSENT = Attempt(Outcome.PASSED), Attempt(Outcome.SKIPPED), Attempt(Outcome.ABSENT)
VOID = Attempt(Outcome.VOID, why="it crashed")


def failed(kind="AssertionError", **how):
    return Attempt(Outcome.FAILED, Fault(kind, **how))


def settle(answer, strict=False):
    """The verdict, and the trials that it took."""
    evidence = {}
    while isinstance(step := judge(evidence, strict=strict), Trial):
        assert step not in evidence
        evidence[step] = answer(step)
    assert isinstance(step, Judgement) and step.reason
    return step.verdict, evidence


@pytest.mark.parametrize(
    ("attempts", "verdict"),
    [
        ([PASSED], "flaky"),
        ([failed(), failed()], "already-failing"),
        ([failed(), failed("KeyError")], "already-failing"),
        ([failed(), PASSED], "introduced"),
        ([failed(), ABSENT], "introduced"),
        ([failed(), SKIPPED], "inconclusive"),
        ([failed(), VOID], "inconclusive"),
        ([SKIPPED], "inconclusive"),
        ([ABSENT], "inconclusive"),
        ([VOID], "inconclusive"),
        ([failed(in_setup=True), failed(in_setup=True)], "inconclusive"),
        ([failed(unreachable=True), failed(unreachable=True)], "inconclusive"),
        ([failed(), failed("ImportError", missing=True)], "inconclusive"),
        (
            [failed("ImportError", message="a", missing=True), failed("ImportError", message="b", missing=True)],
            "inconclusive",
        ),
        ([failed("ImportError", missing=True), failed("ImportError", missing=True)], "already-failing"),
        ([failed(subtests=frozenset("ab")), failed(subtests=frozenset("a"))], "introduced"),
        ([failed(subtests=frozenset("a")), failed(subtests=frozenset("ab"))], "already-failing"),
    ],
)
def test_the_table(attempts, verdict):
    answers = dict(zip([Trial.RETRY, Trial.PROBE], attempts, strict=False))
    assert settle(answers.__getitem__) == (verdict, answers)


@pytest.mark.parametrize(
    ("answers", "verdict"),
    [
        ({"retry": failed(), "probe": failed()}, "already-failing"),
        ({"retry": failed(), "probe": failed("KeyError")}, "introduced"),
        ({"retry": PASSED, "replay": PASSED, "lookup": PASSED}, "flaky"),
        ({"retry": PASSED, "replay": PASSED, "lookup": ABSENT}, "introduced"),
        ({"retry": PASSED, "replay": PASSED, "lookup": VOID}, "inconclusive"),
        ({"retry": PASSED, "replay": VOID}, "inconclusive"),
        ({"retry": PASSED, "replay": failed(), "base-replay": PASSED}, "introduced"),
        ({"retry": PASSED, "replay": failed(), "base-replay": failed()}, "flaky"),
        ({"retry": PASSED, "replay": failed(), "base-replay": VOID}, "inconclusive"),
    ],
)
def test_strict(answers, verdict):
    assert settle(answers.__getitem__, strict=True) == (verdict, answers)


@pytest.mark.parametrize("seed", range(5))
def test_an_excuse_always_rests_on_evidence_and_strict_never_adds_one(seed):
    chance = random.Random(seed)
    attempts = [
        PASSED,
        SKIPPED,
        ABSENT,
        VOID,
        failed(),
        failed("KeyError"),
        failed(in_setup=True),
        failed(missing=True),
    ]
    for _ in range(400):
        world = {trial: chance.choice(attempts) for trial in Trial}
        (standard, few), (strict, more) = settle(world.get), settle(world.get, strict=True)
        retry, probe = world[Trial.RETRY], world[Trial.PROBE]
        if standard.excused:
            assert retry == PASSED or (retry.outcome == probe.outcome == "failed" and not probe.fault.in_setup)
        assert standard.excused or not strict.excused
        assert len(few) <= 2 and len(more) <= 3
        assert [trial.at_base for trial in more] == sorted(trial.at_base for trial in more)


def test_only_a_few_named_failures_are_judged():
    assert obstacle(5, unnamed=False) is None
    assert "more than 5" in obstacle(6, unnamed=False)
    assert "without a name" in obstacle(1, unnamed=True)
    assert [verdict for verdict in Verdict if verdict.excused] == ["flaky", "already-failing"]


def test_strict_compares_the_first_failure_of_a_test_that_cannot_pass_alone():
    alone = dict.fromkeys((Trial.RETRY, Trial.PROBE), Attempt(Outcome.FAILED, Fault("IndexError")))
    assert judge(alone, strict=True, first=Fault("AssertionError")).verdict is Verdict.INTRODUCED
    assert judge(alone, strict=True, first=Fault("IndexError")).verdict is Verdict.ALREADY_FAILING
    assert judge(alone, first=Fault("AssertionError")).verdict is Verdict.ALREADY_FAILING
