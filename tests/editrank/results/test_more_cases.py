"""How many more cases would settle a comparison."""

import numpy as np
import pytest
from scipy import stats

from editrank.results.comparison import Comparison, Difference, MoreCases


@pytest.mark.parametrize("cases", [20, 40, 800])
@pytest.mark.parametrize("share_of_margin", [0.4, 0.6, 0.9])
def test_that_many_more_cases_settle_a_true_gap_about_four_times_in_five(cases, share_of_margin):
    generator = np.random.default_rng(cases)
    margin = stats.t.ppf(0.975, cases - 1) / np.sqrt(cases)
    gap = share_of_margin * margin
    more = Difference(gap, margin).more_cases(cases)

    # The cases so far have exactly this gap, and a standard deviation of 1. The new ones are skewed.
    old = gap + stats.zscore(generator.normal(size=cases), ddof=1)
    new = gap + (generator.poisson(4, size=(400, more.count)) - 4) / 2
    tested = stats.ttest_1samp(np.hstack([np.tile(old, (400, 1)), new]), 0, axis=1)

    assert not more.is_lower_bound
    assert 0.75 < np.mean(tested.pvalue < 0.05) < 0.96


@pytest.mark.parametrize("gap", [0, 1e-12, -0.01])
def test_a_gap_near_zero_gets_only_a_lower_bound(gap):
    assert str(Difference(gap, 0.5).more_cases(40)) == "more than 800"


@pytest.mark.parametrize(
    "difference",
    [Difference(0.6, 0.5), Difference(0.3, None), Difference(0.6, 0.5, True), Difference(0.3, 0.5, seed_share=0.5)],
)
def test_no_count_is_given_where_cases_are_not_what_is_lacking(difference):
    assert difference.more_cases(40) is None


def test_seeds_raise_the_count():
    assert Difference(0.4, 0.5, seed_share=0.3).more_cases(40).count > Difference(0.4, 0.5).more_cases(40).count


def test_a_comparison_says_it():
    comparison = Comparison("a", "b", {"overall": Difference(-0.25, 0.5)}, "overall", 10, 15, 15)

    assert comparison.more_cases == MoreCases(300)
    assert str(comparison).endswith("If the gap is real, it would take about 300 further cases to settle it.")
