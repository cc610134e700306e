import json
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from hypothesis import assume, given
from hypothesis import strategies as st

from editrank.agreement import published, report, statistics

GOLDEN = json.loads((Path(__file__).parents[2] / "golden/editreward.json").read_text())


def exactly(value):
    return pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize("name", ["pairwise", "pairwise_equal_differences"])
def test_pairs_match_the_authors_code(name):
    pairs = [np.array(GOLDEN[name][column], dtype=float) for column in ("human", "score_diff")]
    assert GOLDEN[name]["expected"] == exactly(
        {
            "accuracy_with_ties_incremental_sweep": published.swept_accuracy(*pairs),
            "accuracy_with_ties_full_search": published.tuned_accuracy(*pairs),
            "best_epsilon": statistics.best_threshold(*pairs),
            "accuracy_without_ties": published.accuracy_without_ties(*pairs),
        }
    )


def test_correlations_match_the_authors_code():
    golden = GOLDEN["pointwise"]
    found = report.by_model([(("", one["model"]), one["human"], one["predicted"]) for one in golden["cases"]])
    assert found["models"] == exactly(golden["expected"]["spearman_by_model"])
    assert found["published"] == exactly(golden["expected"]["average"])
    assert {"plain_mean": found["mean"], "true_fisher_z": found["fisher_z"]} == exactly(
        golden["reference_not_from_authors"]
    )


def test_k_way_matches_the_authors_code():
    groups = []
    for case in GOLDEN["k_way"]["cases"]:
        letters = case["ranking"].replace("=", ">").split(">")[: case["k"]]
        groups.append(([case["scores"]["ABCD".index(letter)] for letter in letters], "=" in case["ranking"]))
    found = published.k_way(groups)
    for name, expected in GOLDEN["k_way"]["expected"].items():
        row = found[name.removesuffix("-Pair")]
        ours = [row[key] for key in ("pairwise", "strict", "right", "groups", "pairs")]
        assert ours == exactly(list(expected.values()))


pairs = st.lists(st.tuples(st.sampled_from([-1, 0, 1]), st.integers(-4, 4)), min_size=1, max_size=30)


@given(pairs)
def test_the_threshold_is_the_smallest_of_the_best(rows):
    human, difference = np.array(rows, dtype=float).T
    right = [statistics.pairs_right(human, difference, threshold).sum() for threshold in range(5)]
    assert statistics.best_threshold(human, difference) == right.index(max(right))


@given(pairs, st.integers(0, 29))
def test_a_pairs_threshold_does_not_depend_on_its_own_groups_labels(rows, place):
    human, difference = np.array(rows, dtype=float).T
    groups = [str(index // 3) for index in range(len(rows))]
    own = np.array(groups) == groups[place % len(rows)]
    before = statistics.cross_fitted_thresholds(human, difference, groups)
    after = statistics.cross_fitted_thresholds(np.where(own, 0, human), difference, groups)
    assert list(before[own]) == list(after[own])


@given(st.lists(st.tuples(st.integers(0, 5), st.floats(0, 5)), min_size=3, max_size=30))
def test_spearman_is_scipys(rows):
    first, second = zip(*rows, strict=True)
    assume(len(set(first)) > 1 and len(set(second)) > 1)
    assert statistics.spearman(first, second) == exactly(scipy.stats.spearmanr(first, second).statistic)


def test_a_constant_judge_has_no_correlation():
    assert statistics.correlation([1, 2, 3], [4, 4, 4], ["a", "b", "c"]) is None


def test_intervals_cover_the_truth_although_outputs_of_one_source_are_alike(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 200)
    random, groups = np.random.default_rng(0), np.repeat(np.arange(40), 8).astype(str).tolist()
    samples = (random.random(320) < np.repeat(random.beta(1, 1, 40), 8) for _ in range(150))
    found = [statistics.share(sample, groups) for sample in samples]
    assert 0.88 <= np.mean([one["low"] <= 0.5 <= one["high"] for one in found]) <= 0.99
