"""What owners say about how their outputs were made."""

from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from editrank.errors import RefusalError
from leaderboard.declarations import DECLARATIONS
from leaderboard.entries import publishing
from leaderboard.entries.baselines import read_details
from leaderboard.models import PastDetails, Submission
from leaderboard.standings.contenders import described_by, details_at
from tests.support.files import outputs
from tests.support.flows import fresh, judged

REQUIRED = {"rewritten": "False", "trained_on": "False", "consent": "on"}
CONTRADICTION = "if only one was tried"


@pytest.mark.parametrize(
    ("tries", "judge_picked", "expected"),
    [
        (None, None, ["Not stated", "Not stated"]),
        (None, False, ["Not stated", "No"]),
        (None, True, ["Yes", "Yes"]),
        (1, None, ["No", "No"]),
        (4, None, ["Yes, 4", "Not stated"]),
    ],
)
def test_an_answer_is_stated_only_if_it_follows_from_what_was_said(tries, judge_picked, expected):
    submission = Submission(rewritten=False, tries=tries, judge_picked=judge_picked)
    assert [declaration.shown(submission) for declaration in DECLARATIONS] == ["No", "Not stated", *expected]


def test_the_form_asks_refuses_a_contradiction_and_tags_the_board(client, ada, board):
    entry = judged(ada, board, outputs(), private=True)
    url = reverse("entry-publish", args=[entry.pk])
    client.force_login(ada)

    assert CONTRADICTION in client.post(url, REQUIRED | {"tries": 1, "judge_picked": "True"}).text
    assert client.post(url, {"consent": "on"}).context["form"].errors.keys() == {"rewritten", "trained_on"}
    assert fresh(entry.submission).published_at is None

    client.post(url, REQUIRED | {"tries": 4})
    assert fresh(entry.submission).judge_picked is None
    assert "best of 4" in client.get(board.get_absolute_url()).text
    assert "Yes, 4" in client.get(entry.get_absolute_url()).text


def test_a_baseline_can_be_described_without_guessing(client, ada, board):
    entry = judged(ada, board, outputs())
    Submission.objects.update(by_organiser=True, rewritten=None, trained_on=None)
    client.force_login(ada)

    client.post(reverse("entry-publish", args=[entry.pk]), {"only_details": "on", "size": 7, "rewritten": ""})
    assert fresh(entry.submission).size == 7
    assert fresh(entry.submission).rewritten is None


def test_the_api_checks_a_change_against_what_is_stored(api, ada, board):
    entry = judged(ada, board, outputs())
    url = f"/api/v1/entries/{entry.pk}/"

    assert api(ada).patch(url, {"tries": 8, "judge_picked": True}).json()["details"]["tries"] == 8
    assert CONTRADICTION in api(ada).patch(url, {"tries": 1}).text
    assert api(ada).patch(url, {"tries": 0}).status_code == 400
    assert fresh(entry.submission).tries == 8


def test_submit_refuses_a_contradiction_before_it_sends_anything(command, tmp_path):
    flags = ["--site", "http://127.0.0.1:1", "--benchmark", "toy", "--tries", "1", "--judge-picked", "yes"]
    assert CONTRADICTION in str(command("submit", tmp_path, *flags))


def test_a_table_of_baselines_gives_tries_or_leaves_them_unstated(tmp_path):
    table = tmp_path / "models.csv"
    table.write_text("model,tries,judge_picked\nA,4.0,yes\nB,,not stated")
    assert read_details(table)[0] == {"a": {"model": "A", "tries": 4, "judge_picked": True}, "b": {"model": "B"}}

    table.write_text("model,tries,judge_picked\nA,1,yes\nB,2.5,no")
    with pytest.raises(RefusalError, match=f"(?s){CONTRADICTION}.*'tries' cannot be used"):
        read_details(table)


def test_a_table_from_before_the_upgrade_never_shows_a_later_answer(ada, board):
    submission = judged(ada, board, outputs()).submission
    then = timezone.now()
    publishing.update_details(submission, ada, {"label": "v2"})
    PastDetails.objects.update(details={"label": "", "rewritten": False})
    import_module("leaderboard.migrations.0027_tries_and_overlaps").leave_the_past_unstated(apps, None)

    publishing.update_details(submission, ada, {"tries": 4})
    cited = described_by(submission, details_at(submission, then))
    assert cited.tries is None
    assert cited.rewritten is False
