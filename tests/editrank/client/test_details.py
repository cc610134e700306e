import random

import pytest

from editrank.client.details import PARADIGMS, SINGLE_LINE_DETAILS, read_cost, read_seconds
from editrank.errors import RefusalError
from leaderboard.models import Submission


def test_the_client_offers_the_paradigms_that_the_site_stores():
    choices = Submission._meta.get_field("paradigm").choices
    assert list(PARADIGMS) == [value for value, _ in choices]


def test_the_client_holds_a_short_text_to_the_length_that_the_site_stores():
    lengths = {key: Submission._meta.get_field(key).max_length for key in SINGLE_LINE_DETAILS}
    assert lengths == SINGLE_LINE_DETAILS


@pytest.mark.parametrize("given", [0.04, "0.04", "$0.04", "0,04", "0,040", " US$ .04", "0.04 USD", "4e-2"])
def test_a_cost_is_read_however_it_is_written(given):
    assert read_cost(given) == 0.04


@pytest.mark.parametrize("read", [read_cost, read_seconds])
@pytest.mark.parametrize(
    "given", [-1, "nan", float("inf"), "1e999", 10**6, "1,200", "\u20ac3", "3 min", "", True, [1], 1e-9]
)
def test_a_doubtful_time_or_cost_is_refused(read, given):
    with pytest.raises(RefusalError, match="for an edit"):
        read(given)


def test_an_edit_can_be_free_but_takes_time():
    assert read_cost("$0") == 0
    with pytest.raises(RefusalError):
        read_seconds(0)


def test_a_time_or_a_cost_that_was_printed_is_read_back_exactly():
    chance = random.Random(0)
    for _ in range(200):
        number = 10 ** chance.uniform(-3, 3)
        assert read_seconds(f"{number} s") == number
        assert read_cost(number / 1000) == number / 1000
