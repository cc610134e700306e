from hypothesis import given
from hypothesis import strategies as st

from leaderboard.ranking.places import places


@given(st.lists(st.sampled_from([0.0, 1.5, 3.0]) | st.floats(0, 5)))
def test_a_place_is_one_more_than_the_number_of_better_scores(scores):
    assert places(scores) == [1 + sum(other > score for other in scores) for score in scores]
