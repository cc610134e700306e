"""The retention period deletes pictures, and must never touch a score or an entry that a board ranks."""

from datetime import timedelta
from smtplib import SMTPException

import pytest
from django.db.models import F

from benchmarks.models import Asset
from editrank.errors import RefusalError
from judging.services.distilling import site_teacher
from leaderboard.boards.opening import refresh_boards
from leaderboard.entries import notifications, publishing
from leaderboard.models import Board, Event, Submission
from leaderboard.operations.upkeep import delete_unused_files
from leaderboard.standings import tables
from leaderboard.uploads import receiving
from tests.support.files import CASES, outputs, write_benchmark
from tests.support.flows import as_file, drain, fresh, imported, judged, queued, stored_files

HONEST = {"rewritten": False, "trained_on": False}


@pytest.fixture(autouse=True)
def thirty_days(site):
    site.EDITRANK_RETENTION_DAYS = 30


def days_later(days):
    for model, field in (
        (Submission, "created_at"),
        (Submission, "pictures_expire_at"),
        (Event, "created_at"),
        (Asset, "wanted_at"),
    ):
        model.objects.update(**{field: F(field) - timedelta(days=days)})
    delete_unused_files()


def expire():
    days_later(31)
    days_later(15)


def published(user, board, files):
    entry = judged(user, board, files, private=True)
    publishing.publish(entry, user, HONEST, consent=True)
    return entry


def deleted(*entries):
    return [fresh(entry.submission).pictures_deleted for entry in entries]


def test_a_private_entry_gets_notice_and_then_keeps_only_its_scores(ada, board, client, api, mailoutbox):
    sources = stored_files()
    entry = judged(ada, board, outputs(scores=(1, 2, 3, None)), private=True)
    cases_url = f"/api/v1/entries/{entry.pk}/cases/"
    scores = [(case["status"], case["scores"]) for case in api(ada).get(cases_url).json()["results"]]
    client.force_login(ada)

    days_later(29)
    assert not mailoutbox
    days_later(2)
    days_later(13)
    [mail] = mailoutbox
    assert mail.to == ["ada@example.org"]
    assert "publish the entry" in mail.body
    assert "pictures will be deleted on" in client.get(entry.get_absolute_url()).text
    assert stored_files() > sources

    days_later(2)
    assert stored_files() == sources
    assert [(case["status"], case["scores"]) for case in api(ada).get(cases_url).json()["results"]] == scores
    assert fresh(entry).standing.overall == entry.standing.overall

    page = client.get(entry.get_absolute_url()).text
    assert page.count("No longer kept") == 3
    assert "outputs.zip" not in page
    assert "/publish/" not in page
    assert "Add outputs" not in page
    assert "Add outputs" not in client.get(f"/entries/{entry.pk}/manage/").text

    case = board.version.cases.first()
    assert "no longer kept" in client.get(f"{board.get_absolute_url()}cases/{case.pk}/?entry={entry.pk}").text
    assert not site_teacher(board.judge).items


def test_it_is_off_unless_it_is_set_and_switching_it_off_ends_a_notice(ada, board, site):
    entry = judged(ada, board, outputs(), private=True)
    days_later(31)
    site.EDITRANK_RETENTION_DAYS = 0
    days_later(1000)
    assert deleted(entry) == [False]
    assert fresh(entry.submission).pictures_expire_at is None


def test_only_a_replaced_publication_loses_its_pictures_and_its_past_rank_stays(ada, board):
    first = published(ada, board, outputs("Alpha", (1, 1, 1, 2)))
    rival = published(ada, board, outputs("Beta"))
    latest = published(ada, board, outputs("Alpha", (1, 1, 1, 5)))
    expire()

    assert deleted(first, rival, latest) == [True, False, False]
    assert Asset.objects.count() == 4 + 4 + 4, "the three files that both of Alpha's entries have must stay"
    assert {row.entry for row in tables.table(fresh(board)).ranked} == {rival, latest}


def test_an_entry_that_an_earlier_version_still_ranks_is_kept(ada, board, tmp_path):
    on_first_version = published(ada, board, outputs())
    more_cases = [*CASES, ("add", "0005")]
    second_board = imported(write_benchmark(tmp_path / "toy", more_cases))
    published(ada, second_board, outputs(scores=[4] * 5, cases=more_cases))
    expire()
    assert deleted(on_first_version) == [False]


def test_what_is_in_use_is_kept(ada, board):
    shared, published_late = (judged(ada, board, outputs(name), private=True) for name in ("Shared", "Late"))
    publishing.set_review_link(shared.submission, ada, on=True)
    waiting = queued(ada, board, outputs("Waiting"), private=True)

    days_later(31)
    publishing.publish(published_late, ada, HONEST, consent=True)
    days_later(100)
    days_later(100)
    assert deleted(shared, published_late, waiting) == [False, False, False]


def test_no_notice_period_starts_while_the_mail_server_is_away(ada, board, monkeypatch):
    def away(*arguments):
        raise SMTPException("away")

    entry = judged(ada, board, outputs(), private=True)
    monkeypatch.setattr(notifications, "send_mail", away)
    expire()
    assert deleted(entry) == [False]
    assert fresh(entry.submission).pictures_expire_at is None


def test_an_entry_without_pictures_is_never_shown_or_judged_again(ada, board, fake, tmp_path):
    private = judged(ada, board, outputs("Private", (1, 1, 1, None)), private=True)
    published(ada, board, outputs("Alpha", (2,) * 4))
    latest = published(ada, board, outputs("Alpha", (4,) * 4))
    expire()

    with pytest.raises(RefusalError, match="pictures were deleted"):
        publishing.publish(fresh(private), ada, HONEST, consent=True)
    with pytest.raises(RefusalError, match="pictures were deleted"):
        receiving.receive(ada, board, as_file(outputs("Private")), fresh(private.submission))

    fake.revision = 2
    refresh_boards()
    drain()
    assert [entry.submission for entry in Board.objects.get(state="live").entries.all()] == [latest.submission]

    next_board = imported(write_benchmark(tmp_path / "toy", CASES[:3]))
    drain()
    assert [entry.submission for entry in next_board.entries.all()] == [latest.submission]
