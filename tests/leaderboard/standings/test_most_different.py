"""Choosing the cases on which compared models differ most."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from editrank.results.comparison import most_different_cases

# Quarters are exact as floats, and give many equal gaps. NaN is a missing output.
SCORES = arrays(
    float,
    st.tuples(st.integers(2, 5), st.integers(0, 30)),
    elements=st.sampled_from([math.nan, *np.arange(0, 5.25, 0.25)]),
    fill=st.nothing(),
)


def gap_of(case_scores):
    present = [score for score in case_scores if not math.isnan(score)]
    return max(present) - min(present) if present else 0


@given(SCORES, st.integers(0, 10))
def test_the_cases_are_those_with_the_largest_gaps_in_order(scores, count):
    gaps = [gap_of(case_scores) for case_scores in scores.T]
    largest_gaps = sorted((gap for gap in gaps if gap > 0), reverse=True)[:count]

    columns = most_different_cases(scores, count)

    assert [gaps[column] for column in columns] == largest_gaps
    assert len(set(columns)) == len(columns)


@given(SCORES)
def test_neither_the_order_of_the_models_nor_one_without_outputs_changes_the_cases(scores):
    no_outputs = np.full(scores.shape[1], math.nan)
    changed = np.vstack([no_outputs, scores[::-1]])

    assert most_different_cases(changed, 8) == most_different_cases(scores, 8)


def test_the_last_bit_of_a_float_is_no_gap():
    assert most_different_cases(np.array([[0.1 + 0.2], [0.3]]), 8) == []
