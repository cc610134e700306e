"""A site with a paid judge makes only so many calls a day, whoever causes them."""

import threading
from datetime import timedelta

import pytest
from django.core import mail
from django.db import connection
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from judging.models import Explanation, Job, Spending
from judging.services import explanations, judges
from judging.services.metering import DailyCapError, metered
from leaderboard.challenges import teams
from leaderboard.models import Challenge, Submission
from tests.support.endpoint import completion, error
from tests.support.files import outputs, unpacked, write_benchmark
from tests.support.flows import drain, exhaust, fresh, imported, judged, queued

WAITS = "has had all the calls that this site allows in a day"


@pytest.fixture
def board(configure, site, tmp_path):
    configure(CONCURRENCY=1)
    site.EDITRANK_DAILY_CALLS = 3
    return imported(write_benchmark(tmp_path / "toy"))


def next_day():
    Spending.objects.update(day=F("day") - timedelta(days=1), admins_told_on=F("admins_told_on") - timedelta(days=1))


def test_an_entry_waits_at_the_cap_says_why_and_goes_on_the_next_day(ada, board, server, client, api):
    entry = queued(ada, board, outputs())
    exhaust()
    assert len(server.seen) == 3
    assert Job.objects.unanswered().get().attempts == 0

    page = client.get(entry.get_absolute_url()).text
    assert WAITS in page
    assert "No worker can run" not in page
    assert "Time left" not in page
    assert api(ada).get(f"/api/v1/entries/{entry.pk}/").json()["progress"]["at_daily_cap"]

    next_day()
    exhaust()
    assert fresh(entry).standing.judged == 4


def test_the_board_the_team_and_the_organiser_are_told_why_entries_wait(ada, board, client, admin_client):
    benchmark = board.version.benchmark
    challenge = Challenge.objects.create(benchmark=benchmark)
    teams.create_team(challenge, ada, "Red")
    queued(ada, board, outputs())
    Submission.objects.update(published_at=timezone.now())
    client.force_login(ada)
    assert WAITS not in client.get(challenge.get_absolute_url()).text

    exhaust()
    assert WAITS in client.get(board.get_absolute_url()).text
    assert WAITS in client.get(challenge.get_absolute_url()).text
    assert WAITS in admin_client.get(reverse("admin:challenge", args=[benchmark.pk])).text


def test_the_admins_are_told_once_and_can_raise_the_cap(ada, board, admin_user, admin_client):
    entry = queued(ada, board, outputs())
    exhaust()
    address = reverse("admin:judging_spending_change", args=[Spending.objects.get().pk])
    [message] = mail.outbox
    assert message.to == [admin_user.email]
    assert address in message.body
    assert "its daily cap" in admin_client.get("/admin/").text

    admin_client.post(address, {"daily_calls": 10})
    exhaust()
    assert fresh(entry).standing.judged == 4


def test_an_explanation_waits_too_and_is_not_given_up(ada, board, server, site, client):
    site.EDITRANK_DAILY_CALLS = 5
    entry = judged(ada, board, outputs())
    first, second, *_ = board.version.cases.all()
    server.answer = lambda body: completion("It is fine.")
    for case in (first, second):
        explanations.request_explanation(entry.run, case)
    exhaust()
    assert len(server.seen) == 5
    assert Explanation.objects.get(text="").attempts == 0
    assert WAITS in client.get(reverse("entry-explanation", args=[entry.pk, second.pk])).text

    next_day()
    exhaust()
    assert explanations.reasons(entry.run, second) == [("", "It is fine.")]


def test_workers_that_ask_at_once_share_the_cap(board):
    backend = judges.backend_for(board.judge, lambda *progress: None)
    Spending.objects.create(name="endpoint")
    start = threading.Barrier(6)
    allowed = []

    def ask():
        start.wait()
        try:
            with metered(board.judge, backend, calls=1):
                allowed.append(True)
        except DailyCapError:
            allowed.append(False)
        connection.close()

    workers = [threading.Thread(target=ask) for _ in range(6)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert sorted(allowed) == [False] * 3 + [True] * 3


def test_a_wrong_key_does_not_use_up_the_day(ada, board, server):
    server.answer = lambda body: error(401)
    queued(ada, board, outputs())
    drain()
    assert server.seen
    assert Spending.objects.get().calls_today == 0


def test_the_operators_own_command_is_not_held(board, server, command, tmp_path):
    folder = unpacked(tmp_path / "in", outputs())
    assert command("score", folder, "--benchmark", "toy")[0] == 0
    assert len(server.seen) > 3
    assert Spending.objects.get().calls_today == 0
