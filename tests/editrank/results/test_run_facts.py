"""A model's times and costs, and the models that nothing beats on both score and cost."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from editrank.outputs.attempts import CaseFacts
from editrank.outputs.run_facts import RunFacts, format_cost, format_seconds, format_share
from editrank.results.frontier import unbeaten


def test_a_quick_refusal_makes_a_model_neither_fast_nor_cheap():
    made = [CaseFacts(seconds, cost=0.04) for seconds in range(1, 22)]
    facts = RunFacts.of([*made, *[CaseFacts(0.1, 0, cause="refused")] * 6, *[CaseFacts(cause="error")] * 3])

    assert facts == RunFacts(11, 20, pytest.approx(0.04), share_refused=0.2, share_failed=0.1)


def test_what_was_not_recorded_is_not_known():
    assert not RunFacts.of([])
    assert not RunFacts.of([CaseFacts()])
    assert RunFacts.of([CaseFacts(2.0)]).cost_per_edit is None
    assert RunFacts.of([CaseFacts(), CaseFacts(cause="error")]) == RunFacts(share_failed=0.5)


def test_small_figures_do_not_look_like_nothing():
    assert [format_cost(cost) for cost in (0, 0.00035, 0.04, 1.2)] == ["$0.00", "$0.00035", "$0.04", "$1.20"]
    assert [format_seconds(seconds) for seconds in (0.042, 8.34, 125.2)] == ["0.042 s", "8.3 s", "125 s"]
    assert [format_share(share) for share in (0, 0.001, 0.2, 0.999, 1)] == ["0%", "<1%", "20%", ">99%", "100%"]


def test_equal_models_do_not_beat_each_other_and_an_unknown_cost_takes_no_part():
    assert unbeaten([5, 4, 4, 3, 4, 9], [3, 1, 1, 1, 2, None]) == [True, True, True, False, False, False]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=8))
def test_a_model_is_unbeaten_if_it_is_so_against_each_other_one(models):
    expected = [
        not any(other != (score, cost) and other[0] >= score and other[1] <= cost for other in models)
        for score, cost in models
    ]
    assert unbeaten(*zip(*models, strict=True)) == expected
