"""The gate, on results with known scores."""

from dataclasses import replace

import numpy as np
import pytest

from editrank.errors import InputError
from editrank.results.gate import gate
from tests.perf.gate import benchmark_of, result_of, simulated

BENCHMARK = benchmark_of(["add"] * 40 + ["remove"] * 12 + ["tiny"] * 2)
OLD = result_of("old", BENCHMARK, [4] * 54)


def test_a_loss_in_one_category_fails_although_the_total_has_risen():
    found = gate(result_of("new", BENCHMARK, [5] * 40 + [3] * 11 + [1] + [4] * 2), OLD)
    whole, add, remove, tiny = found.models[0].checks

    assert not found
    assert found.verdict == "worse"
    assert [check.verdict for check in (whole, add, remove, tiny)] == ["passed", "passed", "worse", "undecided"]
    assert remove.difference.value == pytest.approx(-14 / 12)
    assert "Worse in remove (12 cases): -1.17 ± " in str(found)
    assert "Cases lost: 12.\n    remove/51: 1.00 against 4.00" in str(found)
    assert "Too few cases for a test of their own: tiny (0.00)." in str(found)


@pytest.mark.parametrize(("margin", "verdict"), [(0, "worse"), (0.9, "worse"), (1, "passed")])
def test_only_a_loss_beyond_the_margin_fails(margin, verdict):
    assert gate(result_of("new", BENCHMARK, [3] * 54), OLD, margin=margin).verdict == verdict


@pytest.mark.parametrize("margin", [-0.1, 4, float("nan"), "0.1"])
def test_a_margin_that_makes_no_sense_is_refused(margin):
    with pytest.raises(InputError, match="at least 0 and below 4"):
        gate(replace(OLD, name="new"), OLD, margin=margin)


def test_a_pass_says_how_large_a_loss_it_could_hide():
    found = gate(result_of("new", BENCHMARK, [5, 3] * 26 + [3, 3]), OLD)

    assert found
    assert "is not ruled out" in str(found)


def test_the_reference_alone_is_refused():
    with pytest.raises(InputError, match="nothing to compare"):
        gate([OLD], OLD)


@pytest.mark.parametrize("cases", [4, 5])
def test_too_few_cases_do_not_pass(cases):
    few = benchmark_of(["add"] * cases)
    found = gate(result_of("new", few, [1] * cases), result_of("old", few, [5] * cases))

    assert not found
    assert f"{cases} cases are too few for a test. The gap is -4.00." in str(found)


def test_a_reference_at_the_lowest_score_passes_nobody():
    assert gate(OLD, result_of("broken", BENCHMARK, [1] * 54)).verdict == "undecided"


def test_a_failure_of_the_judge_on_either_side_does_not_pass():
    failed = replace(OLD, name="new", cases=[replace(OLD.cases[0], status="failed", scores={}), *OLD.cases[1:]])

    for found in (gate(failed, OLD), gate(OLD, failed)):
        assert found.verdict == "undecided"
        assert "The judge failed on 1 cases of new" in found.models[0].reason


def test_equal_models_seldom_fail_however_many_categories_and_candidates():
    chance = np.random.default_rng(0)

    assert sum(not simulated(chance, [8] * 4, candidates=2) for _ in range(40)) <= 2


def test_anything_but_results_is_refused():
    with pytest.raises(InputError, match="compares results, and not a NoneType"):
        gate(None, OLD)
