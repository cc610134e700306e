from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from leaderboard.entries import deleting, publishing
from leaderboard.models import Submission
from leaderboard.operations.installation import migrate
from leaderboard.votes.models import LINK_DAYS, Poll, Rater, Study, Vote, Voter
from leaderboard.votes.services import offering, voters
from leaderboard.votes.services.study_results import results_of
from tests.leaderboard.votes.conftest import Browser
from tests.support.crowd import add_entry
from tests.support.files import outputs
from tests.support.flows import judged

OURS_FIRST = ["Ours_1", "Alpha"]


@pytest.fixture
def owner(bob):
    client = Client()
    client.force_login(bob)
    return client


@pytest.fixture
def entries(board, ada, bob):
    """Nothing is judged, since a study needs no scores."""
    entries = {"Alpha": add_entry(board, "Alpha", 0.5), "Ours_1": add_entry(board, "Ours_1", 0.5)}
    entries["Alpha"].submission.editor.owners.add(ada)
    entries["Ours_1"].submission.editor.owners.add(bob)
    return entries


@pytest.fixture
def start(board, owner, entries):
    """Bob compares his private model with Ada's public Alpha."""
    own = entries["Ours_1"]
    Submission.objects.filter(pk=own.submission_id).update(published_at=None)

    def start(**changes):
        fields = {"name": "R&D", "kind": "compare", "case_count": 4}
        fields["entries"] = [own.submission_id, entries["Alpha"].submission_id]
        return owner.post(reverse("board-studies", args=[board.pk]), fields | changes)

    return start


def rater(user=None):
    return Browser(reverse("study-link", args=[Study.objects.get().key]), user)


def results():
    return results_of(Study.objects.get())


def outcomes():
    return [row[-1] for row in results().table]


def left_picture(browser):
    return browser.get(reverse("vote-media", args=[browser.shown.key, "left"]))


def test_raters_compare_a_private_entry_blind_and_the_owner_gets_a_table(start, owner, bob, client, command, tmp_path):
    page = start().url
    first, second, third = rater(), rater(), rater()
    assert left_picture(first).status_code == 200
    for browser in (first, second, rater(bob)):
        browser.answer_all(OURS_FIRST)
    assert "Ours" not in third.answer("good").text
    assert "That was all" in first.page.text

    sides = Counter(
        Vote.objects.filter(voter=Vote.objects.earliest("pk").voter).values_list("first_is_left", flat=True)
    )
    assert sides == {True: 2, False: 2}
    owner.post(page, {f"rater-{results().progress[2].rater.pk}": "count"})
    [[model, rival, win_rate, _, counts]] = results().table
    assert model == "Ours_1"
    assert rival == "Alpha"
    assert win_rate == "94.4"
    assert counts == "8 / 1 / 0"
    assert [one.not_counted for one in results().progress] == [0, 0, 0, 4]
    assert not Poll.objects.exists()

    assert results().same_answers == pytest.approx(4 / 6)
    assert r"Ours\_1" in owner.get(f"{page}table.tex").text
    (tmp_path / "answers.csv").write_bytes(owner.get(f"{page}answers.csv").content)
    assert command("rank_votes", tmp_path / "answers.csv", "--json")[1]["models"][0]["name"] == "Ours_1"

    owner.post(page, {"close": ""})
    assert "The study is closed" in third.get(third.address).text
    assert left_picture(third).status_code == 404


def test_ratings_have_means_and_agreement(start, owner):
    start(kind="rate", case_count=2)
    assert sorted(Study.objects.get().cases.values_list("category__key", flat=True)) == ["add", "remove"]
    for browser in (rater(), rater()):
        while browser.shown:
            browser.answer("5" if browser.names[0] == "Ours_1" else "2")

    assert [(row[0], row[1], row[3]) for row in results().table] == [("Ours_1", "5.00", "4"), ("Alpha", "2.00", "4")]
    assert results().alpha == 1
    assert "alpha is <b>1.00</b>" in owner.get(results().study.get_absolute_url()).text


def test_an_unfinished_rater_is_told_apart_and_the_owner_can_count_or_leave_out_anyone(start, owner):
    page = start().url
    rater().answer_all(OURS_FIRST)
    rater().answer("good")
    finished, unfinished = Rater.objects.order_by("pk")
    assert outcomes() == ["4 / 0 / 0"]
    assert "unfinished, 1 answered" in owner.get(page).text
    assert "Raters who are left out: 1." in results().latex()

    owner.post(page, {f"rater-{unfinished.pk}": "count"})
    assert outcomes() == ["4 / 1 / 0"]
    assert "have not finished: 1." in results().latex()

    owner.post(page, {f"rater-{finished.pk}": "leave-out"})
    assert outcomes() == ["0 / 1 / 0"]
    assert len(owner.get(f"{page}answers.csv").text.splitlines()) == 2

    voters.set_voided(Voter.objects.filter(pk=unfinished.voter_id), voided=True)
    assert outcomes() == []


def test_what_a_browser_does_elsewhere_loses_no_answer(start, board, bob, monkeypatch):
    start()
    browser = rater()
    browser.answer_all(OURS_FIRST)

    add_entry(board, "Beta", 0.5)
    monkeypatch.setattr(offering, "CHECK_SHARE", 1)
    browser.address = reverse("vote", args=[board.pk])
    browser.press(start="")
    for _ in range(2):
        browser.answer("good")
    assert voters.left_out_voters().exists()

    browser.force_login(bob)
    browser.reload()
    assert outcomes() == ["4 / 0 / 0"]


def test_a_paused_rater_goes_on_after_someone_has_signed_out_in_that_browser(start, bob):
    start()
    browser = rater()
    browser.answer("good")

    browser.force_login(bob)
    browser.post(reverse("account_logout"))
    assert browser.reload().context["done"] == 1
    assert left_picture(browser).status_code == 200


def test_nobody_goes_on_as_a_rater_who_has_signed_out(start, ada):
    start()
    browser = rater(ada)
    browser.answer("good")

    browser.post(reverse("account_logout"))
    assert browser.reload().context["voter"] is None


def test_a_withdrawal_does_not_set_a_raters_progress_back(start, entries, ada):
    start(kind="rate")
    browser = rater()
    for _ in range(5):
        browser.answer("3")

    publishing.withdraw(entries["Alpha"].submission, ada)
    assert browser.reload().context["done"] == 5


def test_an_owner_finds_their_studies_under_my_models(start, owner, client, ada):
    page = start().url
    client.force_login(ada)
    assert page in owner.get(reverse("my-uploads")).text
    assert page not in client.get(reverse("my-uploads")).text


def test_the_form_proposes_no_more_cases_than_the_board_has(board, owner, entries):
    form = owner.get(reverse("board-studies", args=[board.pk])).context["form"]
    assert form["case_count"].value() == 4


def test_answers_stay_when_a_rival_is_withdrawn_hidden_or_deleted(start, owner, entries, ada):
    page = start().url
    rater().answer_all(OURS_FIRST)
    paused = rater()
    alpha = entries["Alpha"].submission

    publishing.withdraw(alpha, ada)
    alpha.editor.name = "Secret"
    alpha.editor.save()
    assert outcomes() == ["4 / 0 / 0"]
    assert "Alpha has since been withdrawn." in owner.get(page).text
    assert "Alpha has since been withdrawn." in results().latex()
    assert left_picture(paused).status_code == 404
    assert "The study is closed" in paused.reload().text

    for remove in (lambda: Submission.objects.filter(pk=alpha.pk).update(hidden=True), lambda: deleting.delete(alpha)):
        remove()
        assert outcomes() == ["4 / 0 / 0"]
        for address in (page, f"{page}table.tex", f"{page}answers.csv"):
            text = owner.get(address).text
            assert "Removed entry 1" in text
            assert "Alpha" not in text


def test_a_whole_class_can_start_at_the_computer_on_which_the_owner_is_signed_in(start, bob):
    start()
    browser = rater(bob)
    for _ in range(31):
        assert browser.press(start="new").status_code == 200
    for _ in range(2):
        browser.press(start="new")
        browser.answer_all(OURS_FIRST)
    assert outcomes() == ["8 / 0 / 0"]


def test_an_undone_item_is_asked_again_also_after_the_last(start):
    start()
    browser = rater()
    for _ in range(4):
        item = browser.shown
        browser.answer("good")
        browser.press(undo=item.key)
        assert browser.shown == item
        browser.answer("left" if browser.names[0] == "Ours_1" else "right")
    assert outcomes() == ["4 / 0 / 0"]


def test_a_link_expires_and_can_be_renewed(start, owner):
    page = start().url
    browser = rater()
    Study.objects.update(expires_at=timezone.now())
    assert left_picture(browser).status_code == 404
    assert "The study is closed" in browser.answer("good").text
    assert "Its link has expired" in owner.get(page).text

    owner.post(page, {"open": ""})
    assert browser.reload().context["done"] == 0


def test_a_replaced_link_shows_nothing_and_raters_go_on_with_the_new_one(start, owner):
    page = start().url
    browser = rater()
    browser.answer("good")
    item = (browser.shown.case, browser.names)

    owner.post(page, {"replace": ""})
    assert left_picture(browser).status_code == 404
    assert browser.reload().status_code == 404

    browser.address = reverse("study-link", args=[Study.objects.get().key])
    assert browser.reload().context["done"] == 1
    assert (browser.shown.case, browser.names) == item


def test_results_are_computed_again_only_after_a_change(start):
    start()
    browser = rater()
    before = results()
    assert results() is before
    browser.answer("good")
    assert results() is not before


def test_a_stored_study_keeps_its_results_its_link_and_its_paused_raters(start):
    start()
    rater().answer_all(OURS_FIRST)
    rater().answer_all(OURS_FIRST)
    paused = rater()
    paused.answer("good")
    _, voided_id, paused_id = Rater.objects.order_by("pk").values_list("voter", flat=True)
    Voter.objects.filter(pk=voided_id).update(voided=True)

    session = paused.session
    session.clear()
    session["voter"] = paused_id
    session.save()
    del paused.cookies[f"rater-{Study.objects.get().pk}"]
    try:
        MigrationExecutor(connection).migrate([("votes", "0001_initial")])
    finally:
        migrate()

    assert outcomes() == ["4 / 1 / 0"]
    assert [one.rater.has_finished for one in results().progress] == [True, True, False]
    assert Study.objects.get().expires_at > timezone.now() + timedelta(days=LINK_DAYS - 1)
    assert paused.reload().context["done"] == 1


def test_a_study_takes_only_what_its_owner_may_show(start, board, ada, client, entries, django_user_model):
    secret = judged(ada, board, outputs("Secret"), private=True)
    assert "Select a valid choice" in start(entries=[secret.submission_id]).text
    assert "at least two" in start(entries=[entries["Alpha"].submission_id]).text
    assert "for only 4 of the cases" in start(case_count=5).text

    page = start().url
    client.force_login(django_user_model.objects.create_user("eve"))
    assert [client.get(address).status_code for address in (page, f"{page}answers.csv")] == [404, 404]
    assert "for the owner of an entry" in client.get(reverse("board-studies", args=[board.pk])).text
