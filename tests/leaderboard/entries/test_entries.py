"""An entry's life: private first, then published, changed, moderated and deleted."""

from datetime import timedelta

import pytest
from django.utils import timezone

from benchmarks import storage
from benchmarks.models import Asset
from editrank.errors import RefusalError
from editrank.judges.base import Failed
from judging.models import Run, Verdict
from judging.queue import worker
from judging.queue.runs import run_progress
from leaderboard.accounts import roles
from leaderboard.boards.opening import refresh_boards
from leaderboard.entries import cancelling, deleting, model_names, moderation, publishing, quotas
from leaderboard.models import Attempt, Editor, Entry, Submission, User
from leaderboard.operations import upkeep
from leaderboard.standings import tables
from leaderboard.uploads import receiving
from tests.support.fake_judge import overall
from tests.support.files import CASES, outputs, write_benchmark
from tests.support.flows import checked, drain, exhaust, fresh, imported, judged, queued, stored_files
from tests.support.pages import compact_html

HONEST = {"rewritten": False, "trained_on": False}
FORM = {"rewritten": "False", "trained_on": "True", "consent": "on", "paper_url": "https://example.org/p", "size": "12"}


def publish(entry, user):
    publishing.publish(fresh(entry), user, HONEST, consent=True)


def names(board):
    return [row.name for row in tables.table(board).ranked]


def test_an_owner_sees_the_rank_first_and_publishes_with_consent(client, ada, bob, board):
    judged(bob, board, outputs("Best", (5,) * 4) | outputs("Worst", (1,) * 4))
    entry = judged(ada, board, outputs(), private=True)
    client.force_login(ada)
    assert "could be anywhere from 1 to 3" in compact_html(client.get(entry.get_absolute_url()))
    assert names(board) == ["Best", "Worst"]

    url = f"/entries/{entry.pk}/publish/"
    for key, wrong in (("consent", ""), ("rewritten", ""), ("paper_url", "javascript:alert(1)"), ("size", "-1")):
        assert list(client.post(url, FORM | {key: wrong}).context["form"].errors) == [key]
    page = compact_html(client.post(url, FORM, follow=True))
    assert all(
        text in page
        for text in ("could be anywhere from 1 to 3", "trained on it", "12 billion", "https://example.org/p")
    )
    assert "rewritten instructions" not in page


def test_nothing_is_published_before_it_has_scores(ada, board):
    with pytest.raises(RefusalError, match="once it has its scores"):
        publish(queued(ada, board, outputs(), private=True), ada)


def test_the_latest_published_entry_ranks_with_every_attempt_counted(client, ada, board):
    best, second, deleted = (judged(ada, board, outputs(scores=(score,) * 4), private=True) for score in (5, 3, 1))
    deleting.delete(deleted.submission)
    for entry in (second, best):
        publish(entry, ada)
    assert [row.entry for row in tables.table(board).ranked] == [best]
    assert "2 earlier attempts" in client.get(board.get_absolute_url()).text
    publishing.withdraw(best.submission, ada)
    assert [row.entry for row in tables.table(board).ranked] == [second]


def test_a_quota_counts_only_what_is_judged_and_an_admin_can_raise_it(ada, board, site):
    site.EDITRANK_DAILY_ENTRIES = 1
    assert checked(ada, board, {next(iter(outputs())): b"text"}).state == "refused"
    checked(ada, board, outputs()).discard()
    cancelling.cancel(queued(ada, board, outputs(), private=True).submission)
    assert quotas.quota(ada).left == 1
    assert Attempt.objects.count() == 0
    with pytest.raises(RefusalError, match="1 of your 1 entries a day left, and this needs 2"):
        queued(ada, board, outputs("A") | outputs("B"))

    deleting.delete(judged(ada, board, outputs()).submission)
    with pytest.raises(RefusalError, match="You get one more at"):
        checked(ada, board, outputs())
    ada.daily_entries = 2
    assert quotas.quota(ada).left == 1
    Attempt.objects.update(charged_at=timezone.now() - timedelta(hours=25))
    assert quotas.quota(ada).left == 2


def test_two_uploads_at_once_cannot_share_the_last_entry(ada, board, site):
    site.EDITRANK_DAILY_ENTRIES = 1
    both = [checked(ada, board, outputs(name)) for name in "AB"]
    for upload, name in zip(both, "AB", strict=True):
        receiving.confirm(upload, {name: name})
    drain()
    assert [fresh(one).state for one in both] == ["accepted", "checked"]
    assert Submission.objects.count() == 1


def test_a_cancelled_entry_stays_so_until_its_owner_resumes_it(ada, board, fake, tmp_path):
    entry = queued(ada, board, outputs(), private=True)
    cancelling.cancel(entry.submission)
    refresh_boards()
    newer = imported(write_benchmark(tmp_path / "less", CASES[:3]), slug="toy")
    exhaust()
    assert fake.calls == 0
    assert fresh(entry).state == "cancelled"
    cancelling.retry(fresh(entry), ada)
    drain()
    assert newer.entries.get().standing.cases == 3
    assert quotas.quota(ada).left == 24


def test_deleting_an_entry_that_a_worker_holds_disturbs_nothing(ada, bob, board):
    mine, theirs = queued(ada, board, outputs()), queued(bob, board, outputs("Beta"))
    batch = worker.lease_batch(board.judge, 2)
    deleting.delete(mine.submission)
    worker.record_outcomes(board.judge, batch, [Failed("late")] * 2, seconds=1)
    drain()
    assert list(Run.objects.all()) == [theirs.run]
    assert names(board) == ["Beta"]


def test_a_deleted_entrys_files_go_once_nothing_may_want_them(ada, bob, board, site):
    judged(bob, board, outputs("Beta"))
    before = stored_files()
    deleting.delete(judged(ada, board, outputs()).submission)
    upkeep.delete_unused_files()
    assert Asset.objects.count() == 12
    Asset.objects.update(wanted_at=timezone.now() - timedelta(days=9))
    upkeep.delete_unused_files()
    assert Asset.objects.count() == 8
    assert stored_files() == before


def test_an_upload_restores_a_file_that_a_clean_up_had_half_deleted(client, ada, board, site):
    deleting.delete(judged(ada, board, outputs()).submission)
    for asset in Asset.objects.filter(cases=None):
        storage.delete(f"assets/{asset.pk[:2]}/{asset.pk}")
    Asset.objects.filter(cases=None).update(wanted_at=None)
    Verdict.objects.all().delete()
    entry = queued(ada, board, outputs())
    upkeep.delete_unused_files()
    drain()
    assert fresh(entry).standing.overall == overall(3)


def test_the_queue_tells_each_their_place_and_time(ada, bob, board):
    judged(ada, board, outputs("Timed"))
    Verdict.objects.update(seconds=10)
    first, second = (queued(ada, board, outputs(name)) for name in "AB")
    short = queued(bob, board, outputs("C", (3, 3, None, None)))
    found = [run_progress(entry.run) for entry in (short, first, second)]
    assert [(one.place, one.seconds_left) for one in found] == [(1, 40), (2, 60), (3, 100)]


def test_the_uploader_gets_one_mail_even_if_the_server_was_away(ada, board, mailoutbox, monkeypatch):
    entry = judged(ada, board, outputs("A & B"), private=True)
    with monkeypatch.context() as patch:
        patch.setattr(
            "leaderboard.entries.notifications.send_mail", lambda *given: (_ for _ in ()).throw(ConnectionError())
        )
        exhaust()
    exhaust()
    [mail] = mailoutbox
    assert mail.to == ["ada@example.org"]
    assert mail.subject == "[EditRank] A & B on toy: judged"
    assert "Strict score: 1.65" in mail.body
    assert "private" in mail.body
    assert f"http://127.0.0.1:8000/entries/{entry.pk}/" in mail.body


@pytest.mark.parametrize(
    "name", ["flux 1.5", "FLUX_1.5", "\uff26lux 1.5", "Flu\u0445 1.5", "Flux 1.5.", "Flüx 1.5", "Flux\u3164 1.5"]
)
def test_nobody_takes_a_name_or_its_look_alike_even_after_a_rename_or_the_owners_leaving(ada, bob, board, name):
    entry = judged(ada, board, outputs("Flux 1.5"), private=True)
    publish(entry, ada)
    model_names.rename(fresh(entry).submission.editor, "Newer", ada)
    assert names(board) == ["Newer"]
    deleting.delete_account(ada)
    with pytest.raises(RefusalError, match="belongs to someone else"):
        model_names.claim_editor(name, bob)
    assert model_names.claim_editor("Flux 15", bob).name == "Flux 15"


def test_renaming_to_ones_own_name_joins_the_attempts_and_gives_no_co_owner_that_name(ada, bob, board):
    judged(ada, board, outputs("Real"), private=True)
    trial = judged(ada, board, outputs("trial"), private=True)
    trial.submission.editor.owners.add(bob)
    model_names.rename(trial.submission.editor, "Real", ada)
    publish(trial, ada)
    assert fresh(trial).submission.attempts_before == 1
    assert list(Editor.objects.get().owners.all()) == [ada]


def test_co_owners_keep_a_model_when_its_uploader_leaves(client, ada, bob, board):
    shared, own = judged(ada, board, outputs("Shared")), judged(ada, board, outputs("Own"), private=True)
    checked(ada, board, outputs("Waiting"))
    client.force_login(ada)
    client.post(f"/entries/{shared.pk}/manage/", {"action": "add_owner", "username": "bob"})
    roles.accept_invitation(bob.invitations.get(), bob)
    assert (
        "needs one owner"
        in client.post(f"/entries/{own.pk}/manage/", {"action": "remove_owner", "username": "ada"}, follow=True).text
    )
    deleting.delete_account(ada)
    assert list(Entry.objects.all()) == [shared]
    assert list(User.objects.all()) == [bob]
    assert Editor.objects.get().name == "Shared"


def test_an_admin_hides_and_verifies_with_a_public_reason(client, ada, admin_user, board):
    entry = judged(ada, board, outputs())
    moderation.decide(entry, admin_user, "hide", "Copied <outputs>.")
    page = client.get(board.get_absolute_url()).text
    assert "Copied &lt;outputs&gt;." in page
    assert "Alpha" not in page
    with pytest.raises(RefusalError, match="has hidden"):
        publish(entry, ada)

    moderation.decide(entry, admin_user, "show", "They were not.")
    moderation.decide(entry, admin_user, "verify", "We ran the weights.")
    assert "Verified by an admin: We ran the weights." in client.get(entry.get_absolute_url()).text
    publishing.update_details(entry.submission, ada, {"trained_on": True})
    assert not fresh(entry.submission).verified


def test_ruling_an_output_unreadable_finishes_an_entry_and_outlasts_a_freeze(
    client, ada, admin_user, board, fake, tmp_path
):
    fake.meddle = lambda request: Failed("No.") if request.instruction.endswith("0002") else None
    entry = queued(ada, board, outputs())
    exhaust()
    moderation.decide(fresh(entry), admin_user, "unreadable", "It crashes the judge.", "add/0002")
    assert fresh(entry).standing.overall == overall(3) * 3 / 4
    assert fresh(entry).standing.judged == 3
    assert "ruled unreadable by an admin: It crashes the judge." in client.get(entry.get_absolute_url()).text

    newer = imported(write_benchmark(tmp_path / "less", CASES[:3]), slug="toy")
    drain()
    assert newer.entries.get().standing.judged == 2
