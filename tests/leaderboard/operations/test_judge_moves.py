"""A board stays of use while it moves to another judge, or to a new version."""

import pytest
from django.core import mail
from django.urls import reverse

from editrank.judges import built_in_judges
from editrank.judges.base import JudgeKind
from leaderboard.management.host import board_judge
from leaderboard.models import Board
from leaderboard.uploads import receiving
from tests.support.crowd import add_entry
from tests.support.curator import add_case
from tests.support.fake_judge import FakeJudge
from tests.support.files import outputs
from tests.support.flows import as_file, drain, fresh, judged, later, queued

FRONT = "/benchmarks/toy/leaderboard/"


@pytest.fixture
def move(board, ada, admin_client, monkeypatch):
    """The board of a judge that no worker runs, to which a board with one ranked entry is being moved."""
    monkeypatch.setitem(built_in_judges(), "away", JudgeKind("Another.", lambda options: FakeJudge().spec()))
    judged(ada, board, outputs())
    page = admin_client.post(reverse("admin:board-judge", args=[board.pk]), {"judge": "away"}, follow=True).text
    assert "No worker can run away" in page
    assert "0 of 4 questions are answered" in page
    return Board.objects.get(state="filling")


def test_a_move_can_be_cancelled_and_loses_no_upload(move, board, ada, admin_client):
    late = queued(ada, board, outputs("Late"))
    url = reverse("admin:board-progress", args=[move.pk])
    admin_client.post(url, {"cancel": ""})
    drain()
    assert fresh(move).state == "retired"
    assert late.submission.entries.get(board=board).state == "done"
    assert "no longer waiting" in admin_client.post(url, {"cancel": ""}, follow=True).text


def test_a_freeze_during_a_move_keeps_the_verdicts_and_says_so(move, board, curator, fake):
    benchmark = board.version.benchmark
    curator.act("retire", [curator.start(benchmark).cases.first()], retire="")
    assert "Freezing cancels it" in curator.curate(benchmark).text
    calls = fake.calls
    new = curator.freeze(benchmark)
    assert new.judge == board.judge
    assert new.entries.get().state == "done"
    assert fake.calls == calls
    assert fresh(move).state == "retired"


def test_the_last_full_board_stays_in_front_and_owners_are_told(board, curator, client, ada, bob):
    entries = [judged(ada, board, outputs(name)) for name in ("Alpha", "Beta")]
    judged(ada, board, outputs("Private"), private=True)
    bob.email = "bob@example.org"
    bob.save()
    entries[0].submission.editor.owners.add(bob)
    later()
    drain()
    mail.outbox.clear()

    add_case(curator, board.version.benchmark)
    new = curator.freeze(board.version.benchmark)
    later()
    drain()
    assert sorted((one.subject, len(one.to)) for one in mail.outbox) == [
        ("[EditRank] Alpha on toy: needs 1 new output", 1),
        ("[EditRank] Alpha on toy: needs 1 new output", 1),
        ("[EditRank] Beta on toy: needs 1 new output", 1),
    ]
    assert f'New uploads go to <a href="{new.get_absolute_url()}">' in client.get(FRONT).text
    assert "Alpha" in client.get("/").text
    assert client.get(FRONT, {"shown": board.pk}).status_code == 204
    assert "Upload the first" not in client.get(new.get_absolute_url()).text

    upload = receiving.receive(ada, new, as_file(outputs("Alpha", [3], [("add", "0005")])), entries[0].submission)
    drain("intake")
    receiving.confirm(fresh(upload), {})
    drain()
    assert "Version <b>2</b>" in client.get(FRONT).text
    assert client.get(FRONT, {"shown": board.pk})["HX-Refresh"] == "true"


def test_an_admin_can_put_a_new_version_in_front(board, curator, client, admin_client, ada):
    judged(ada, board, outputs())
    add_case(curator, board.version.benchmark)
    new = curator.freeze(board.version.benchmark)
    admin_client.post(reverse("admin:board-progress", args=[new.pk]), {"make_live": ""})
    assert "Version <b>2</b>" in client.get(FRONT).text


def test_a_reworded_rubric_and_the_endpoints_model_are_shown(board, site, client, admin_client):
    site.EDITRANK_BACKEND_OPTIONS = {"EDITRANK_ENDPOINT_MODEL": "big-vlm-3"}
    fields = {"judge": "endpoint", "naturalness": "Would a dentist believe it?"}
    admin_client.post(reverse("admin:board-judge", args=[board.pk]), fields)
    new = Board.objects.get(state="live")
    add_entry(new, "Alpha", 0.5)

    for url in ("/benchmarks/toy/", FRONT, "/api/v1/benchmarks/toy/", f"/api/v1/boards/{new.pk}/"):
        text = client.get(url).text
        assert "dentist" in text, url
        assert "Is the edited picture believable" not in text, url
    assert board_judge(board.version, "en", "endpoint") == new.judge
    assert "judge big-vlm-3 (endpoint" in client.get(f"/boards/{new.pk}/export/standings.tex").text
