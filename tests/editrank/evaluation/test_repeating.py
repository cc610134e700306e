"""The allowance for a hosted judge's noise when a score is repeated."""

import numpy as np

from editrank.evaluation.repeating import leans_by_chance


def share_that_lean(shift):
    """Of 500 repeats on 58 cases, by a judge whose whole scores from 1 to 5 have a noise of half a point."""
    random = np.random.default_rng(0)
    truth = random.uniform(1, 5, (500, 58))
    first, second = (np.clip(np.round(truth + random.normal(mean, 0.5, truth.shape)), 1, 5) for mean in (0, shift))
    return np.mean([not leans_by_chance(gaps) for gaps in (second - first).tolist()])


def test_noise_alone_seldom_leans():
    assert share_that_lean(0) <= 0.01


def test_a_shift_of_a_whole_point_always_leans():
    assert share_that_lean(1) == 1
