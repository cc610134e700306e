from editrank.client.details import PARADIGMS, SINGLE_LINE_DETAILS
from leaderboard.models import Submission


def test_the_client_offers_the_paradigms_that_the_site_stores():
    choices = Submission._meta.get_field("paradigm").choices
    assert list(PARADIGMS) == [value for value, _ in choices]


def test_the_client_holds_a_short_text_to_the_length_that_the_site_stores():
    lengths = {key: Submission._meta.get_field(key).max_length for key in SINGLE_LINE_DETAILS}
    assert lengths == SINGLE_LINE_DETAILS
