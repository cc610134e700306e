import io
import re
import zipfile

import pytest
from django.urls import reverse
from django.utils import timezone
from PIL import Image, ImageChops

from benchmarks.models import Asset, Benchmark
from benchmarks.services.imports import import_source
from editrank.progress import no_progress
from editrank.training.examples import teacher_examples
from judging.services.distilling import table_teacher
from leaderboard.entries import deleting, publishing
from leaderboard.operations.benchmark_removal import remove_benchmark
from leaderboard.votes.models import Tally, Vote, Voter
from leaderboard.votes.services import counting, offering
from leaderboard.votes.services.counting import Results
from tests.leaderboard.votes.conftest import Browser
from tests.support import downloads
from tests.support.crowd import add_entry
from tests.support.files import outputs, write_benchmark
from tests.support.flows import drain, imported, judged
from tests.support.pages import compact_html

REVERSED = ["Gamma", "Beta", "Alpha"]


def counted(board):
    """Let the pause run out, and count as the sweep and the worker would."""
    Tally.objects.update(due_at=timezone.now())
    counting.sweep_votes()
    drain()
    return Results(board)


def test_nothing_names_a_model_before_the_vote_and_the_names_follow_it(visit, client, entries):
    browser = visit()
    addresses = set(re.findall(r'src="(/votes/[^"]+)"', browser.page.text))
    assert len(addresses) == 6  # The next pair's too.

    sent = browser.page.text
    for address in addresses:
        response = browser.get(address)
        sent += str(response.headers)
        assert Image.open(io.BytesIO(response.getvalue())).size == (1024, 683)
        assert client.get(address).status_code == 404
    assert not any(secret in sent for secret in [*entries, "/entries/", *Asset.objects.values_list("pk", flat=True)])

    vote, (left, right) = browser.shown, browser.names
    following = browser.page.context["open_votes"][1]
    assert f"{left} and <b>{right} ✓</b>" in " ".join(browser.answer("right").text.split())
    assert browser.shown == following

    browser.post(browser.address, {"vote": vote.key, "answer": "left"})
    assert Vote.objects.get(pk=vote.pk).answer == ("second" if vote.first_is_left else "first")
    assert browser.post(browser.address, {"vote": following.key, "answer": "5"}).status_code == 400


def model_in(picture, case):
    """The model whose output for the case looks most like the picture."""

    def distance(model):
        own = Image.open(io.BytesIO(outputs(model)[f"outputs/{model}/images/{case.category.key}/{case.key}.png"]))
        return sum(ImageChops.difference(own, picture.resize(own.size)).tobytes())

    return min(REVERSED, key=distance)


def test_each_side_shows_the_output_that_its_vote_is_for(visit):
    browser = visit()
    for _ in range(6):
        files = [browser.get(reverse("vote-media", args=[browser.shown.key, side])) for side in ("left", "right")]
        assert [model_in(Image.open(io.BytesIO(one.getvalue())), browser.shown.case) for one in files] == browser.names
        browser.answer("good")


def test_people_rank_against_the_judge(visit, board, client, entries):
    page = reverse("board-votes", args=[board.pk])
    for _ in range(2):
        visit().answer_all(REVERSED)
    assert counted(board).overall["votes"] == 2 * 3 * 4
    assert "There are no ranks yet" in client.get(page).text

    for _ in range(3):
        visit().answer_all(REVERSED)
    assert {vote.first_is_left for vote in Vote.objects.all()} == {True, False}
    results = counted(board)
    assert [(one.judged.name, one.voted.rank, one.judged.place) for one in results.ranking()] == [
        ("Gamma", 1, 3),
        ("Beta", 2, 2),
        ("Alpha", 3, 1),
    ]
    assert [one.judged.name for one in results.ranking() if one.is_flagged] == ["Alpha"]
    assert (results.overall["with_judge"]["value"], results.overall["between_voters"]["value"]) == pytest.approx((0, 1))
    assert not counting.due_boards()

    dispute = results.disputes()[0]
    assert dispute.peoples_pick == entries["Gamma"]
    assert dispute.judges_pick == entries["Alpha"]
    assert dispute.votes_for == 5
    assert "overrated by the judge" in client.get(page).text
    assert "30 votes by 5 voters" in compact_html(client.get(page, {"category": "add"}))
    assert "Two voters agree" in client.get(reverse("judge", args=["fake"])).text

    publishing.withdraw(entries["Gamma"].submission, entries["Gamma"].submission.uploader)
    assert "Gamma" not in client.get(page).text
    assert counted(board).overall["votes"] == 5 * 4
    for name in ("Beta", "Alpha"):
        publishing.withdraw(entries[name].submission, entries[name].submission.uploader)
        assert counted(board).overall["votes"] == 0
        assert visit().shown is None
        assert client.get(page).status_code == 200
    assert client.get(reverse("board-votes-export", args=[board.pk])).getvalue().startswith(b"PK")


def test_private_entries_own_models_and_withdrawn_ones_are_not_offered(visit, board, ada, bob, entries):
    judged(bob, board, outputs("Secret"), private=True)
    judged(bob, board, outputs("Bobs"))
    assert visit(ada).shown is None

    browser = visit(bob)
    withdrawn = browser.shown
    publishing.withdraw(withdrawn.first, ada)
    assert browser.get(reverse("vote-media", args=[withdrawn.key, "left"])).status_code == 404
    browser.reload()
    browser.answer_all(REVERSED)
    assert Vote.objects.count() == 4


def test_hidden_cases_and_private_sources_are_never_shown(fake, ada, client, tmp_path):
    table = write_benchmark(tmp_path / "toy") / "cases.jsonl"
    table.write_text(table.read_text().replace('"remove",', '"remove", "hidden": true,'))
    board = imported(table.parent)
    for name in REVERSED[:2]:
        judged(ada, board, outputs(name))

    browser = Browser(reverse("vote", args=[board.pk]))
    key = browser.shown.key
    while browser.shown:
        browser.answer("bad")
    assert set(Vote.objects.values_list("case__key", flat=True)) == {"0001", "0002"}

    Benchmark.objects.update(download="instructions")
    assert "visitors cannot vote" in browser.get(browser.address, follow=True).text
    for address in (reverse("vote-media", args=[key, "source"]), reverse("board-votes-export", args=[board.pk])):
        assert browser.get(address).status_code == 404


def test_signing_in_joins_a_persons_votes_and_deleting_the_account_unlinks_them(visit, board, ada, bob, entries):
    visit(bob).answer_all(REVERSED)
    for user in (bob, ada):
        anonymous = visit()
        anonymous.answer_all(REVERSED)
        anonymous.force_login(user)
        anonymous.get(anonymous.address)
    assert Vote.objects.count() == 36
    assert counted(board).overall["votes"] == 12

    deleting.delete_account(bob)
    assert Voter.objects.filter(user=None).count() == 2
    assert counted(board).overall["votes"] == 12


def test_failed_checks_and_an_admin_take_votes_out(visit, board, admin_client, monkeypatch):
    careless, voided = visit(), visit()
    for browser in (careless, voided):
        browser.answer("left")
    monkeypatch.setattr(offering, "CHECK_SHARE", 1)
    for _ in range(2):
        careless.answer("left")
    assert counted(board).overall["votes"] == 4

    for side in ("right", "good", "good"):
        assert careless.shown.is_check
        page = careless.answer("left" if careless.shown.first_is_left and side == "right" else side)
    assert "That was a check" in page.text
    assert list(Voter.objects.order_by("pk").values_list("checks", "failed_checks")) == [(3, 2), (0, 0)]
    assert counted(board).overall["votes"] == 1

    chosen = {"_selected_action": [voided.shown.voter_id]}
    for action, votes in (("void", 0), ("restore", 1)):
        assert (
            admin_client.post(
                reverse("admin:votes_voter_changelist"), chosen | {"action": action}, follow=True
            ).status_code
            == 200
        )
        assert counted(board).overall["votes"] == votes


def test_an_undone_vote_does_not_count_and_its_named_pair_is_not_asked_again(visit, board):
    browser = visit()
    kept = browser.shown
    browser.answer("left")
    undone = browser.shown
    browser.answer("left")
    assert counted(board).overall["votes"] == 2

    for _ in range(2):
        assert "taken back" in browser.press(undo=undone.key).text
    assert counted(board).overall["votes"] == 1
    assert "Only your last answer" in browser.press(undo=kept.key).text

    browser.press(vote=undone.key, answer="right")
    browser.answer_all(REVERSED)
    assert counted(board).overall["votes"] == 3 * 4 - 1


def test_a_voter_cannot_undo_every_vote_whose_names_they_dislike(visit):
    browser = visit()
    statuses = []
    for _ in range(4):
        key = browser.shown.key
        browser.answer("left")
        statuses.append(browser.press(undo=key).status_code)
    assert statuses == [200, 200, 200, 400]


def test_an_undone_or_skipped_check_is_neither_passed_nor_failed(visit, monkeypatch):
    monkeypatch.setattr(offering, "CHECK_SHARE", 1)
    browser = visit()
    key = browser.shown.key
    browser.answer("good")
    browser.press(undo=key)
    browser.answer("skip")
    assert Voter.objects.values_list("checks", "failed_checks").get() == (0, 0)


def test_a_skipped_pair_names_no_model_and_is_no_vote(visit, board):
    assert "Last pair" not in visit().answer("skip").text
    assert counted(board).overall["votes"] == 0


def test_deleting_an_entry_deletes_the_public_votes_on_it(visit, entries):
    visit().answer_all(REVERSED)
    deleting.delete(entries["Alpha"].submission)
    assert Vote.objects.count() == 4


def test_voting_too_quickly_is_refused(visit):
    browser = visit()
    statuses = [
        browser.post(browser.address, {"vote": browser.shown.key, "answer": "good"}).status_code for _ in range(41)
    ]
    assert statuses == [302] * 40 + [429]


def test_the_export_is_read_by_rank_votes_agreement_and_distill(fake, ada, client, command, tmp_path, monkeypatch):
    monkeypatch.setattr(offering, "CHECK_SHARE", 0)
    cases = [(category, str(number)) for category in ("add", "remove") for number in range(3)]
    board = imported(write_benchmark(tmp_path / "toy", cases))
    for name in REVERSED[:2]:
        judged(ada, board, outputs(name, [3] * 6, cases))
    Browser(reverse("vote", args=[board.pk])).answer_all(REVERSED)

    zipfile.ZipFile(io.BytesIO(client.get(reverse("board-votes-export", args=[board.pk])).getvalue())).extractall(
        tmp_path
    )
    folder = tmp_path / "votes"
    assert [one["name"] for one in command("rank_votes", folder / "votes.csv", "--json")[1]["models"]] == REVERSED[:2]
    status, measured, _ = command("agreement", folder / "pairs.csv", "--judge", "fake", "--json")
    assert status == 0
    assert measured["pairwise"]["with_ties"]["n"] == 6

    protocol = board.version.protocol
    examples = teacher_examples([table_teacher(folder / "ratings.csv", protocol)], protocol)
    assert sorted(example.scores for example in examples) == [(0,) * 4] * 6 + [(5,) * 4] * 6

    remove_benchmark(board.version.benchmark)
    assert not Vote.objects.exists()


def test_videos_are_voted_on_as_clips(fake, tmp_path):
    downloads.unieditbench(tmp_path / "both")
    _, videos = import_source(str(tmp_path / "both"), no_progress)
    board = videos.version.boards.get()
    Benchmark.objects.update(download="all")
    for name in REVERSED[:2]:
        add_entry(board, name, 0.5)

    browser = Browser(reverse("vote", args=[board.pk]))
    address = re.search(r'<video\s+src="([^"]+/left)"', browser.page.text)[1]
    response = browser.get(address, headers={"Range": "bytes=4-7"})
    assert response["Content-Type"] == "video/mp4"
    assert response.getvalue() == b"ftyp"
