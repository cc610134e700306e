import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_expit

from editrank.results.votes import agreement
from editrank.results.votes.outcomes import Outcomes, mean_of
from editrank.results.votes.ratings import NOT_CONNECTED, POINTS, TOO_FEW, Rating, find_favourites, pair_chances, rate
from editrank.results.votes.tables import read_votes
from leaderboard.votes.services.offering import case_chances
from tests.perf.vote_simulations import coverage
from tests.support.files import shared
from tests.support.voting import favour, poll


def outcomes_of(votes, cases=None):
    """Each vote is the first model, the second and the result, by a voter of its own."""
    first, second, result = np.array(votes, float).reshape(-1, 3).T
    ids = np.arange(len(votes))
    return Outcomes(first.astype(int), second.astype(int), result, ids, ids if cases is None else cases, ids * 0 + 1.0)


def test_ratings_of_real_votes_match_an_independent_fit():
    table = read_votes(shared("data/llmfao/votes.csv"))
    names, votes = table.names, table.outcomes

    def loss_and_gradient(strengths):
        leads = strengths[votes.first] - strengths[votes.second]
        errors = np.exp(log_expit(leads)) - votes.result
        gradient = np.bincount(votes.first, errors, len(names)) - np.bincount(votes.second, errors, len(names))
        return -(votes.result * log_expit(leads) + (1 - votes.result) * log_expit(-leads)).sum(), gradient

    strengths = minimize(loss_and_gradient, np.zeros(len(names)), jac=True, tol=1e-9).x
    expected = 1000 + POINTS * (strengths - strengths.mean())
    assert len(votes) == 8931
    assert len(names) == 59
    assert [one.rating for one in rate(votes, len(names))] == pytest.approx(expected, abs=0.01)


@given(st.integers(1, 50), st.integers(1, 50), st.integers(3, 50))
@settings(max_examples=25, deadline=None)
def test_two_models_lie_apart_by_their_odds_and_a_tie_is_half_a_win(wins, losses, ties):
    first, second = rate(outcomes_of([(0, 1, 1)] * wins + [(1, 0, 1)] * losses + [(0, 1, 0.5)] * ties), 2)
    assert first.rating - second.rating == pytest.approx(
        400 * math.log10((wins + ties / 2) / (losses + ties / 2)), abs=1e-3
    )
    assert first.rating + second.rating == pytest.approx(2000)
    assert first.rank_best <= first.rank <= first.rank_worst


def test_a_model_that_never_lost_has_a_finite_rating_and_interval():
    winner, loser = rate(outcomes_of([(0, 1, 1)] * 20), 2)
    assert winner.rank == 1
    assert winner.rank_worst == 1
    assert loser.rank == 2
    assert 1000 < winner.low < winner.rating < winner.high < 2000


def test_only_a_connected_majority_with_enough_votes_is_ranked():
    def reasons(pairs, models):
        votes = [(*pair, result) for pair in pairs for result in (0, 1) * 3] + [(0, models - 1, 1)]
        return [one.why_unranked for one in rate(outcomes_of(votes), models)]

    assert reasons([(0, 1), (1, 2), (3, 4)], 6) == ["", "", "", NOT_CONNECTED, NOT_CONNECTED, TOO_FEW]
    assert reasons([(0, 1), (2, 3)], 5) == [NOT_CONNECTED] * 4 + [TOO_FEW]
    assert rate(outcomes_of([]), 2) == [Rating(0, why_unranked=TOO_FEW)] * 2


@pytest.mark.slow
def test_intervals_hold_the_truth_when_each_voter_has_a_taste():
    assert 0.92 < coverage(runs=60, voters=30, votes_each=60, taste=100, ties=0.3) < 0.99


def test_the_interval_of_a_share_is_about_wilsons_and_widens_for_alike_votes():
    values = np.repeat([1.0, 0.0], [70, 30])
    alone = mean_of(values, np.ones(100), [np.arange(100)])
    assert (alone.value, alone.low, alone.high) == pytest.approx((0.7, 0.604, 0.781), abs=0.004)
    assert mean_of(values, np.ones(100), [np.arange(100) // 10]).low < 0.45
    assert 0.6 < mean_of(np.ones(10), np.ones(10), [np.arange(10)]).low < 0.8


def test_close_pairs_are_preferred_and_none_is_left_out():
    ratings = [Rating(99, value, value - 20, value + 20) for value in (1000, 1005, 1300)]
    close, far, _ = pair_chances(ratings)
    assert (close + 2 * far, far) == pytest.approx((1, 0.1 / 3))
    assert min(pair_chances([*ratings, Rating(0)])[[2, 4]]) > 0.2


def test_a_small_category_is_drawn_more_often_than_its_size():
    assert case_chances(np.array([7, 7, 7, 9])) == pytest.approx([5 / 24, 5 / 24, 5 / 24, 9 / 24])


def test_partial_voters_are_found_with_their_favourite():
    outcomes = poll(np.random.default_rng(0), -30.0 * np.arange(8), 50, 100, ties=0.2)
    favour(outcomes, range(5), 6)
    found, is_tainted = find_favourites(outcomes, 8)
    assert found == [(voter, 6) for voter in range(5)]
    assert (
        is_tainted == ((outcomes.voter < 5) & (outcomes.first == 6) | (outcomes.voter < 5) & (outcomes.second == 6))
    ).all()


def test_agreement_and_disputes_by_hand():
    """On the first case, 9 pick as the judge does and 3 do not. On the second, 4 pick against it and 1 sees a tie."""
    votes = outcomes_of([(0, 1, 1)] * 9 + [(0, 1, 0)] * 7 + [(0, 1, 0.5)], np.repeat([0, 1], [12, 5]))
    leads = np.ones(17)
    assert agreement.with_judge(votes, leads).value == pytest.approx(9 / 16)
    assert agreement.with_judge(votes, leads * 0).value == pytest.approx(0.5)
    assert agreement.between_voters(votes).value == pytest.approx((9 * 8 / 11 + 3 * 2 / 11 + 4) / 16)
    assert agreement.disputes(votes, leads, 5) == [agreement.Dispute(1, 1, 0, 4, 0)]


def test_the_command_ranks_a_table_and_names_a_bad_row(command, tmp_path):
    table = tmp_path / "votes.csv"
    table.write_text("My votes\n\nLeft;Right;Winner\n" + "B;A;Right\n" * 6 + "B;A;left\nB;A;tie\nC;A;tie\n", "utf-16")
    status, printed, _ = command("rank_votes", table, "--json")
    best, second, unranked = printed["models"]
    assert status == 0
    assert best["name"] == "A"
    assert best["votes"] == 9
    assert second["rank"] == 2
    assert unranked["rating"] is None
    assert best["low"] < best["rating"] < best["high"]
    assert "C: too few votes" in command("rank_votes", table)[1]
    assert "No model has a rank: too few votes." in command("rank_votes", table, "--min-votes", 50)[2]

    table.write_text("left,right,winner\nA,B,C\nA,,tie\n")
    status, _, error = command("rank_votes", table)
    assert status == 1
    assert "line 2: the winner must be" in error
    assert "line 3: 'right' is missing" in error
