"""The rule by which `score --best` plans its rounds and drops a model."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from editrank.protocols.arithmetic import OVERALL, totals
from editrank.results.dropping import Bounds, Rounds, _critical_value
from editrank.results.intervals import critical_value
from tests.perf.best import PROTOCOL, SIMULATIONS, by_the_product, measure, metrics_of

MACRO = replace(PROTOCOL, arithmetic=replace(PROTOCOL.arithmetic, macro=True))


def drops(protocol, categories, lows, highs=None):
    lows, highs = metrics_of(np.array(lows)), metrics_of(np.array(highs or lows))

    def judge(models, sample):
        return [[Bounds(lows[model][sample], highs[model][sample])] for model in models]

    return Rounds(protocol, OVERALL, categories, 0).run(len(lows), judge)


@pytest.mark.parametrize("protocol", [PROTOCOL, MACRO])
def test_rounds_grow_over_every_category_and_estimate_the_protocols_own_total(protocol):
    chance = np.random.default_rng(0)
    for seed in range(20):
        categories = np.repeat(np.arange(seed + 1), chance.integers(1, 60, seed + 1))
        [values] = metrics_of(chance.random(seed + 1)[categories][None])
        rounds = Rounds(protocol, OVERALL, categories, seed)

        assert set(categories[rounds.samples[0]]) == set(categories)
        assert all(set(earlier) < set(later) for earlier, later in pairwise(rounds.samples))
        assert len(rounds.samples[-1]) == len(categories)
        whole = totals(protocol, values, categories)[0, 0]
        assert rounds.total([values[rounds.samples[0]]], rounds.samples[0]) == pytest.approx(whole)


def test_the_best_under_a_macro_average_is_not_the_best_by_cases():
    categories = [0] * 300 + [1] * 10 + [2] * 10
    scores = [[1.0] * 300 + [0.0] * 20, [0.0] * 300 + [1.0] * 20]

    assert list(drops(PROTOCOL, categories, scores)) == [1]
    assert list(drops(MACRO, categories, scores)) == [0]


def test_a_small_lead_without_spread_is_not_taken_for_a_sure_one():
    assert drops(PROTOCOL, [0] * 600, [[0.9] * 600, [0.88] * 600])[1].cases > 100
    assert drops(PROTOCOL, [0] * 600, [[1.0] * 600, [1.0] * 600]) == {}


def test_a_case_that_the_judge_failed_on_counts_against_the_drop_on_either_side():
    unknown = {"lows": [[0.0] * 200, [0.5] * 200], "highs": [[1.0] * 200, [0.5] * 200]}
    assert drops(PROTOCOL, [0] * 200, **unknown) == {}


def test_the_limit_is_the_usual_one_for_one_round_and_holds_over_many():
    assert _critical_value((0.5,), 2, 30) == pytest.approx(critical_value(30))

    ends = np.array([5, 10, 20, 30, 45, 60, 80])
    sums = np.random.default_rng(0).normal(size=(20_000, 100)).cumsum(axis=1)
    leads = (sums[:, ends - 1] - sums[:, -1:] * ends / 100) / np.sqrt(ends * (1 - ends / 100))
    limit = _critical_value(tuple(ends / 100), 1, 10_000)
    assert 0.035 < (leads.max(axis=1) > limit).mean() <= 0.05


def test_the_best_of_simulated_checkpoints_is_found_for_about_half_of_the_calls():
    scores = SIMULATIONS["6 checkpoints"](np.random.default_rng(0))
    found, calls = measure(by_the_product, scores, np.arange(600) % 6, shuffles=5)

    assert found == 1
    assert calls < 0.65
