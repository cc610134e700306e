"""The test for drift, its schedule and its choice of sentinels. `tests/perf/drift.py` has the long simulation."""

from datetime import timedelta

import numpy as np
import pytest

from editrank.judges import drift
from editrank.judges.drift import Sentinel
from tests.support.drifting import JUDGES, SHIFTS, TEN, false_alarms, noticed

HOUR = timedelta(hours=1)


def sentinel(reference, answers=()):
    return Sentinel([{"a": score} for score in reference], [{"a": score} for score in answers])


@pytest.mark.parametrize("name", ["0 to 10, noise 1", "1 to 5, noise 0.4"])
@pytest.mark.parametrize("shift", ["Up", "One dimension"])
def test_a_shift_of_a_tenth_is_noticed(name, shift):
    assert noticed(JUDGES[name], SHIFTS[shift], 10) >= 0.9


def test_scores_that_move_both_ways_are_noticed():
    assert noticed(JUDGES["0 to 10, noise 0.5"], SHIFTS["Half up, half down"], 10) >= 0.9


def test_a_steady_judge_passes_check_after_check():
    share, calls = false_alarms(JUDGES["0 to 10, noise 1"], references=4, checks=25)

    assert share <= 0.01
    assert calls < 2 * drift.SENTINELS


def test_one_flip_of_a_judge_without_noise_is_no_drift():
    sentinels = [sentinel([9] * 4, [0])] + [sentinel([7] * 4, [7])] * 23

    assert drift.assess(TEN, sentinels, 1).state == "steady"


def test_a_certain_but_tiny_shift_is_no_drift():
    assert drift.assess(TEN, [sentinel([7] * 4, [7.01] * 4)] * 24, 4).state == "steady"


def test_failed_calls_are_no_drift():
    answered = sentinel([7] * 4, [7])
    failed = sentinel([2] * 4)

    assert drift.assess(TEN, [answered] * 12 + [failed] * 12, 1).state == "steady"
    assert drift.assess(TEN, [answered] * 11 + [failed] * 13, 1).state == "unknown"


def test_questions_with_different_dimensions_are_tested_together():
    moved = Sentinel([{"b": 5}] * 4, [{"b": 3}] * 4)

    finding = drift.assess(TEN, [moved] * 12 + [sentinel([7] * 4, [7] * 4)] * 12, 4)

    assert finding == drift.Finding("drifted", shift=-1, movement=1)


def test_the_first_check_fills_the_reference_and_no_later_one_changes_it():
    assert drift.assess(TEN, [sentinel([7], [7, 7])] * 24, 2).state == "ask again"
    assert drift.assess(TEN, [sentinel([7], [7, 7, 7])] * 24, 3).state == "steady"
    assert sentinel([1, 2, 3, 4], [9]).extended_reference() == sentinel([1, 2, 3, 4]).reference


def test_the_noise_is_that_between_calls_and_not_between_requests():
    generator = np.random.default_rng(0)
    sentinels = [sentinel(generator.normal(mean, 0.5, 4)) for mean in generator.uniform(0, 10, 200)]

    assert drift.noise(sentinels) == pytest.approx(0.5, abs=0.05)
    assert drift.noise([sentinel([7])]) is None


def test_a_rare_question_gets_its_sentinels():
    questions = {f"a{number:03}": "common" for number in range(100)} | {"z1": "rare", "z2": "rare"}

    chosen = drift.choose_sentinels(questions)

    assert len(chosen) == drift.SENTINELS
    assert {"z1", "z2"} <= set(chosen)


@pytest.mark.parametrize(
    ("since", "waiting", "time", "is_due", "calls"),
    [
        (0, 47, None, False, 0),
        (0, 48, None, False, 72),
        (0, 2500, None, False, 96),
        (48, 1, None, True, 72),
        (0, 500, HOUR, False, 0),
        (900, 500, HOUR, False, 24),
        (0, 48, 6 * HOUR, True, 24),
        (0, 5, 600 * HOUR, False, 0),
        (500, 0, 600 * HOUR, False, 0),
    ],
)
def test_the_schedule(since, waiting, time, is_due, calls):
    assert drift.is_due(since, waiting, time) == is_due
    assert drift.expected_calls(since, waiting, time) == calls
