import re
from dataclasses import replace

import pytest
from django.db import OperationalError
from django.urls import reverse
from django.utils import timezone

from editrank.judges import built_in_judges
from editrank.judges.base import Scored
from judging.models import Explanation, Verdict
from tests.support.files import outputs, write_benchmark
from tests.support.flows import drain, exhaust, imported, judged, messages, queued
from tests.support.pages import compact_html


@pytest.fixture
def url(ada, board, fake, monkeypatch):
    monkeypatch.setitem(built_in_judges(), "fake", replace(built_in_judges()["fake"], explains=True))

    def explain(request, scores):
        fake.batches.append(["why"])
        return f"<b>{request.instruction}</b> earns {scores['naturalness']:g}."

    fake.explain = explain
    return reverse("entry-explanation", args=[judged(ada, board, outputs()).pk, board.version.cases.first().pk])


def test_an_explanation_is_written_once_on_demand_and_changes_no_score(url, client, bob, board, fake):
    before = list(Verdict.objects.order_by("pk").values())
    case_page = reverse("board-case", args=[board.pk, board.version.cases.first().pk])
    case_page += f"?entry={board.entries.get().pk}"
    assert "Ask the judge why" in client.get(case_page).text
    client.force_login(bob)
    assert "once nobody waits" in client.post(url, follow=True).text
    drain()
    client.post(url)
    drain()
    client.logout()
    for page in (url, case_page):
        assert "&lt;b&gt;add thing 0001&lt;/b&gt; earns 2." in client.get(page).text
    assert fake.batches.count(["why"]) == 1
    assert list(Verdict.objects.order_by("pk").values()) == before


def test_asking_takes_an_account(url, client):
    assert client.post(url).url.startswith("/accounts/login/")
    assert Explanation.objects.count() == 0


def test_scores_that_people_wait_for_come_first_and_a_lost_message_is_sent_again(url, client, bob, board, fake):
    client.force_login(bob)
    client.post(url)
    queued(bob, board, outputs("Beta"))
    list(messages("judge"))
    exhaust()
    assert [batch == ["why"] for batch in fake.batches[2:]] == [False, False, True]


def test_a_failure_to_explain_can_be_asked_for_again(url, client, bob, fake):
    working, fake.explain = fake.explain, lambda request, scores: 1 / 0
    client.force_login(bob)
    client.post(url)
    exhaust()
    assert "Ask the judge</button>" in client.get(url).text
    fake.explain = working
    client.post(url)
    drain()
    assert "earns 2." in client.get(url).text


@pytest.mark.parametrize(
    ("protocol", "shown", "heading"),
    [("unieditbench-image", ["0.4", "0.3", "0.2", "0.1"], "The judge"), ("gedit", ["0.3"] * 2, "The judge on Quality")],
)
def test_a_case_shows_each_scores_spread_and_names_the_reasons(client, ada, fake, tmp_path, protocol, shown, heading):
    def answer(request):
        scores = dict(zip(request.question.keys, (4, 3, 2, 1), strict=False))
        return Scored(scores, "Fine.", {key: score / 10 for key, score in scores.items()})

    fake.meddle = answer
    board = imported(write_benchmark(tmp_path / "other"), protocol=protocol)
    judged(ada, board, outputs())
    page = compact_html(client.get(reverse("board-case", args=[board.pk, board.version.cases.first().pk])))
    assert re.findall(r">give or take ([\d.]+)<", page) == shown
    assert f"<dt>{heading}</dt><dd>Fine." in page


def test_an_outage_costs_an_explanation_no_attempt(url, client, bob, fake):
    def database_away(request, scores):
        raise OperationalError("The database is away.")

    fake.explain = database_away
    client.force_login(bob)
    client.post(url)
    drain()
    explanation = Explanation.objects.get()
    assert explanation.attempts == 0
    assert explanation.available_at > timezone.now()
