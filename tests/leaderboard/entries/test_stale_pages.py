"""Actions that somebody else takes, that are taken twice, or that come from a page that is out of date."""

from itertools import count

import pytest
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from editrank.errors import RefusalError
from leaderboard.entries import deleting, model_names, moderation, owners, publishing
from leaderboard.models import Editor, Entry, Upload
from leaderboard.uploads import receiving
from tests.support.files import outputs, write_benchmark, zipped
from tests.support.flows import as_file, checked, drain, fresh, imported, judged

DECLARED = {"rewritten": "False", "trained_on": "False", "consent": "on"}


@pytest.fixture
def as_ada(client, ada):
    client.force_login(ada)
    return client


def manage(client, entry, **fields):
    return client.post(reverse("entry-manage", args=[entry.pk]), fields, follow=True)


def test_a_removed_owner_gets_nothing_back_by_a_former_name(ada, bob, board):
    editor = judged(ada, board, outputs("X")).submission.editor
    Editor.objects.update(was_public=True)
    editor.owners.add(bob)
    renamed = model_names.rename(editor, "Y", ada)
    owners.remove_owner(renamed, "bob", ada)
    with pytest.raises(RefusalError, match="belongs to someone else"):
        model_names.claim_editor("X", bob)

    editor.owners.add(bob)  # as an earlier release left it
    assert list(model_names.rename(renamed, "X", ada).owners.all()) == [ada]
    assert not bob.editors.exists()


def test_a_merge_is_explained_and_needs_consent(as_ada, api, ada, bob, board):
    real = judged(ada, board, outputs("Real"))
    trial = judged(ada, board, outputs("Trial"), private=True)
    real.submission.editor.owners.add(bob)

    assert "bob would see the private entries of Trial" in manage(as_ada, trial, action="rename", name="real").text
    refused = api(ada).patch(f"/api/v1/models/{trial.submission.editor_id}/", {"name": "Real"})
    assert refused.status_code == 400
    assert Editor.objects.count() == 2
    manage(as_ada, trial, action="rename", name="Real", merge="Real")
    assert Editor.objects.get().submissions.count() == 2


def test_an_owner_cannot_get_around_a_hiding(as_ada, api, ada, admin_user, admin_client, board):
    hidden = judged(ada, board, outputs())
    moderation.decide(hidden, admin_user, "hide", "Retouched by hand.")
    assert "only an admin can delete it" in manage(as_ada, hidden, action="delete").text
    assert api(ada).delete(f"/api/v1/entries/{hidden.pk}/").status_code == 400

    again = judged(ada, board, outputs(), private=True)
    url = reverse("entry-publish", args=[again.pk])
    assert "has hidden another entry" in as_ada.post(url, DECLARED).text
    manage(admin_client, hidden, action="delete")
    published = as_ada.post(url, DECLARED, follow=True).text
    assert f'The entry is published. <a href="{board.get_absolute_url()}">' in published


def test_a_new_password_revokes_tokens_and_signing_in_does_not(api, client, ada):
    script = api(ada)
    assert client.login(username="ada", password="a-long-phrase-7")
    assert script.get("/api/v1/account/").status_code == 200
    ada.set_password("another-phrase-8")
    ada.save()
    assert script.get("/api/v1/account/").status_code == 401


def test_a_reload_makes_no_second_token(as_ada, ada):
    pages = [as_ada.post("/account/", {"name": "laptop"}).text for _ in range(2)]
    assert ["EDITRANK_TOKEN=" in page for page in pages] == [True, False]
    assert ada.tokens.count() == 1


def test_saving_stale_details_does_not_publish(as_ada, ada, board):
    entry = judged(ada, board, outputs())
    url = reverse("entry-publish", args=[entry.pk])
    assert 'name="only_details"' in as_ada.get(url).text
    publishing.withdraw(entry.submission, ada)

    page = as_ada.post(url, DECLARED | {"only_details": "on", "size": "7"}, follow=True).text
    submission = fresh(entry.submission)
    assert submission.published_at is None
    assert submission.size == 7
    assert "stays private" in page


def test_a_name_with_the_owners_username_is_pointed_out(as_ada, ada, board):
    for name, warned in (("Alpha-ada", True), ("Adapter", False)):
        entry = judged(ada, board, outputs(name), private=True)
        assert ("holds an owner's username" in as_ada.get(reverse("entry-manage", args=[entry.pk])).text) == warned


def test_a_refused_decision_keeps_its_form(admin_client, ada, board):
    entry = judged(ada, board, outputs())
    page = manage(admin_client, entry, action="decide", decision="unreadable", case="nothing", reason="Torn.").text
    assert "names 0 cases" in page
    assert '<option value="unreadable" selected>' in page
    assert "Torn." in page


def test_another_models_outputs_are_pointed_out_and_can_be_taken_back(as_ada, ada, board):
    entry = judged(ada, board, outputs("Alpha", (5, 5, None, None)))
    model_names.rename(entry.submission.editor, "Better", ada)
    page = as_ada.get(reverse("entry-add", args=[entry.pk])).text
    assert "images/remove/0003.png" in page
    assert f"--add-to {entry.pk}" in page

    def add(files):
        upload = receiving.receive(ada, board, as_file(files), fresh(entry.submission))
        drain("intake")
        receiving.confirm(fresh(upload), {})
        drain()
        return fresh(upload)

    wrong = add(outputs("Beta", (1, 1, 1, 1)))
    assert "a folder named Beta, and the entry is Better" in wrong.report.hints[0]
    assert fresh(entry).standing.judged == 4

    manage(as_ada, entry, action="take_back", upload=wrong.pk)
    assert "taken back already" in manage(as_ada, entry, action="take_back", upload=wrong.pk).text
    assert fresh(entry).standing.judged == 2
    assert fresh(entry).submission.attempts_before == 1
    assert ada.attempts.count() == 2
    assert add(outputs("Alpha", (5, 5, 5, 5))).report.hints == []
    assert fresh(entry).standing.dimensions["structural_fidelity"] == 5


def test_the_check_and_the_entry_flag_the_same_outputs(ada, bob, board):
    first = outputs("First")
    judged(ada, board, first)

    def renamed(name):
        return {path.replace("First", name): content for path, content in first.items()}

    for user, files in ((ada, first), (ada, renamed("Second")), (bob, renamed("Third") | renamed("Fourth"))):
        upload = checked(user, board, files)
        receiving.confirm(upload, {model.name: model.name for model in upload.report.models})
        drain()
        at_the_check = {match.path: match.flag for model in upload.report.models for match in model.matched}
        stored = upload.submissions.values_list("outputs__path", "outputs__warning")
        assert dict(stored) == at_the_check
        assert any(at_the_check.values()) == (files is not first)


def test_nobody_is_flagged_for_the_sample_zip(ada, bob, board):
    board.version.benchmark.sample_outputs.save("sample.zip", ContentFile(zipped(outputs("Sample"))))
    judged(ada, board, outputs("Sample"))
    upload = checked(bob, board, outputs("Sample"))
    receiving.confirm(upload, {"Sample": "Mine"})
    drain()
    assert set(upload.submissions.values_list("outputs__warning", flat=True)) == {""}


def test_polling_never_loads_the_report_which_goes_with_its_entry(as_ada, ada, board):
    upload = checked(ada, board, outputs("One") | outputs("Two"))
    receiving.confirm(upload, {"One": "One", "Two": "Two"})
    with CaptureQueriesContext(connection) as queries:
        as_ada.get(reverse("upload-progress", args=[upload.pk]))
        assert as_ada.get(f"/api/v1/uploads/{upload.pk}/").json()["report"]["ok"]
    assert not any("report_json" in query["sql"] for query in queries)

    drain()
    one, two = upload.submissions.all()
    deleting.delete(one)
    assert as_ada.get(f"/api/v1/uploads/{upload.pk}/").json()["report"] is None
    deleting.delete(two)
    assert not Upload.objects.exists()


@pytest.mark.parametrize("page", ["/entries/{}/", "/api/v1/entries/{}/"])
def test_an_entry_that_is_deleted_between_any_two_queries_gives_no_error(client, ada, board, page):
    """Each round deletes it one query later, and undoes that, until the page is done before the deletion."""
    entry = judged(ada, board, outputs())
    statuses = set()
    for moment in count():
        deleter = DeleteBefore(moment, Entry.objects.get().submission)
        with transaction.atomic():
            with connection.execute_wrapper(deleter):
                statuses.add(client.get(page.format(entry.pk)).status_code)
            transaction.set_rollback(True)
        if deleter.queries_left >= 0:
            break
    assert statuses == {200, 404}


class DeleteBefore:
    def __init__(self, query, submission):
        self.queries_left = query
        self.submission = submission

    def __call__(self, execute, *arguments):
        self.queries_left -= 1
        if self.queries_left == -1:
            deleting.delete(self.submission)
        return execute(*arguments)


def test_a_reload_of_the_upload_page_returns_to_the_unfinished_benchmark(as_ada, ada, board, tmp_path):
    other = imported(write_benchmark(tmp_path / "zebra"))
    receiving.begin_upload(receiving.plan_upload(ada, other, "big.zip", 1000))
    assert as_ada.get("/uploads/new/").context["form"]["board"].value() == other.pk
