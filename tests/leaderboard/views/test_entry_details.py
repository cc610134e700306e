"""An entry's organisation and label."""

from leaderboard.entries import publishing
from tests.support.files import outputs
from tests.support.flows import fresh, judged

DETAILS = {"only_details": "on", "rewritten": "False", "trained_on": "False", "organisation": "Acme", "label": "v2"}


def test_a_private_entry_takes_plain_details_and_a_reviewer_sees_only_the_label(client, ada, board):
    entry = judged(ada, board, outputs())
    publishing.withdraw(entry.submission, ada)
    client.force_login(ada)
    url = f"/entries/{entry.pk}/publish/"

    for bad_label in ("v\n2", "v\u202e2", "v\u200f2"):
        assert "one line of plain text" in client.post(url, DETAILS | {"label": bad_label}).text

    assert "Acme" in client.post(url, DETAILS, follow=True).text
    submission = fresh(entry).submission
    assert submission.visibility == "private"

    publishing.set_review_link(submission, ada, on=True)
    client.logout()
    page = client.get(f"/review/{submission.review_key}/").text
    assert "Alpha (v2)" in page
    assert "Acme" not in page
