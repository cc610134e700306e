from collections import Counter

import pytest
from django.test import Client
from django.urls import reverse

from leaderboard.lifecycle import publishing
from tests.support.files import outputs
from tests.support.flows import judged
from tests.votes.conftest import Browser
from votes.models import Poll, Study, Vote
from votes.services.study_results import StudyResults


@pytest.fixture
def owner(bob):
    client = Client()
    client.force_login(bob)
    return client


@pytest.fixture
def start(board, bob, owner, entries):
    """Bob compares his private model with Ada's public Alpha."""
    own = judged(bob, board, outputs("Ours_1"), private=True)

    def start(**changes):
        fields = {"name": "R&D", "kind": "compare", "case_count": 4}
        fields["entries"] = [own.submission_id, entries["Alpha"].submission_id]
        return owner.post(reverse("board-studies", args=[board.pk]), fields | changes)

    return start


def rater(user=None):
    return Browser(reverse("study-link", args=[Study.objects.get().key]), user)


def test_raters_compare_a_private_entry_blind_and_the_owner_gets_a_table(start, owner, bob, client, command, tmp_path):
    page = start().url
    first, second, third = rater(), rater(), rater()
    assert first.get(reverse("vote-media", args=[first.shown.key, "left"])).status_code == 200
    for browser in (first, second, rater(bob)):
        browser.answer_all(["Ours_1", "Alpha"])
    assert "Ours" not in third.answer("good").text
    assert "That was all" in first.page.text

    sides = Counter(
        Vote.objects.filter(voter=Vote.objects.earliest("pk").voter).values_list("first_is_left", flat=True)
    )
    assert sides == {True: 2, False: 2}
    results = StudyResults(Study.objects.get())
    [[model, rival, win_rate, _, outcomes]] = results.table()
    assert (model, rival, win_rate, outcomes) == ("Ours_1", "Alpha", "94.4", "8 / 1 / 0")
    assert (results.progress, results.not_counted, Poll.objects.count()) == ([4, 4, 1], 4, 0)

    assert results.same_answers() == pytest.approx(4 / 6)
    assert "Rater 3: 1 of 4" in owner.get(page).text
    assert r"Ours\_1" in owner.get(f"{page}table.tex").text
    (tmp_path / "answers.csv").write_bytes(owner.get(f"{page}answers.csv").content)
    assert command("rank_votes", tmp_path / "answers.csv", "--json")[1]["models"][0]["name"] == "Ours_1"

    owner.post(page, {"close": ""})
    assert "The study is closed" in third.get(third.address).text
    assert third.get(reverse("vote-media", args=[third.shown.key, "left"])).status_code == 404


def test_ratings_have_means_and_agreement_and_lose_a_withdrawn_entry(start, owner, entries, ada):
    start(kind="rate", case_count=2)
    assert sorted(Study.objects.get().cases.values_list("category__key", flat=True)) == ["add", "remove"]
    for browser in (rater(), rater()):
        while browser.shown:
            browser.answer("5" if browser.names[0] == "Ours_1" else "2")

    results = StudyResults(Study.objects.get())
    assert [(row[0], row[1], row[3]) for row in results.table()] == [("Ours_1", "5.00", "4"), ("Alpha", "2.00", "4")]
    assert results.alpha() == 1
    assert "alpha is <b>1.00</b>" in owner.get(results.study.get_absolute_url()).text

    publishing.withdraw(entries["Alpha"].submission, ada)
    assert [row[0] for row in StudyResults(Study.objects.get()).table()] == ["Ours_1"]


def test_a_study_takes_only_what_its_owner_may_show(start, board, ada, client, entries, django_user_model):
    secret = judged(ada, board, outputs("Secret"), private=True)
    assert "Select a valid choice" in start(entries=[secret.submission_id]).text
    assert "at least two" in start(entries=[entries["Alpha"].submission_id]).text
    assert "for only 4 of the cases" in start(case_count=5).text

    page = start().url
    client.force_login(django_user_model.objects.create_user("eve"))
    assert [client.get(address).status_code for address in (page, f"{page}answers.csv")] == [404, 404]
    assert "for the owner of an entry" in client.get(reverse("board-studies", args=[board.pk])).text
