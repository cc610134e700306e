"""A pair has one verdict on every page, under a second judge and people's votes too."""

import html
import io
import re
import zipfile
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from django.utils import timezone

from judging.models import Run
from judging.services.judges import register_judge
from leaderboard.models import Board, Entry, PeoplesOrder, Submission
from leaderboard.models.boards import mark_boards_changed
from leaderboard.standings import tables
from leaderboard.standings.comparisons import StoredScores
from leaderboard.standings.pairs import ENOUGH_VOTES, peoples_doubts
from leaderboard.standings.results import EntryCaseResult, store_results
from leaderboard.votes.models import Poll, Vote, Voter
from leaderboard.votes.services import counting
from tests.support.crowd import add_entry
from tests.support.files import write_benchmark
from tests.support.flows import imported
from tests.support.pages import compact_html
from tests.support.second_judges import add_fake_judge

CATEGORIES = ("add", "remove")
SKILLS = {"Alpha": 0.8, "Beta": 0.55, "Gamma": 0.3}


@pytest.fixture
def board(fake, tmp_path, monkeypatch):
    add_fake_judge(monkeypatch)
    cases = [(category, f"{number:04}") for category in CATEGORIES for number in range(12)]
    return imported(write_benchmark(tmp_path / "wide", cases))


@pytest.fixture
def entries(board):
    return {name: add_entry(board, name, skill) for name, skill in SKILLS.items()}


def add_second_opinion(board, skills, sample=()):
    """Store a second judge's made-up scores. `skills` are by entry: a share of the scale or a function of a case."""
    protocol = board.version.protocol
    board.had_second_judge = True
    board.save()
    second = Board.with_second.create(
        first_board=board,
        version=board.version,
        language=board.language,
        judge=register_judge("other", protocol),
        sample=[case.pk for case in sample],
        state=Board.State.SECOND,
    )

    chance = np.random.default_rng(0)
    for first, skill in skills.items():
        results = []
        for case in second.cases():
            share = np.clip(skill(case) if callable(skill) else chance.normal(skill, 0.05), 0, 1)
            score = protocol.scale.low + float(share) * (protocol.scale.high - protocol.scale.low)
            results.append(EntryCaseResult(protocol, case, "ok", dict.fromkeys(protocol.keys_for(case.extras), score)))
        run = Run.objects.create(judge=second.judge, owner_key="crowd", state=Run.State.DONE)
        entry = Entry.objects.create(submission=first.submission, board=second, run=run, follows=first.standing)
        store_results(entry, results)
    mark_boards_changed()


def vote(board, winner, loser, voters, every_other=False):
    """Each voter picks the winner on every case, or with `every_other` on half of them. Then the votes are counted."""
    poll, _ = Poll.objects.get_or_create(version=board.version, language=board.language)
    first, second = sorted([winner.submission_id, loser.submission_id])

    votes = []
    for voter in [Voter.objects.create() for _ in range(voters)]:
        for case in board.cases():
            is_upset = every_other and (voter.pk + case.pk) % 2
            answer = "first" if (first == winner.submission_id) != bool(is_upset) else "second"
            votes.append(Vote(poll=poll, voter=voter, case=case, first_id=first, second_id=second, answer=answer))
    Vote.objects.bulk_create(votes)
    counting.count(board)


def words(response):
    return html.unescape(re.sub(r"<[^>]+>", "", compact_html(response)))


def link_to_compare(client, page):
    [link] = re.findall(r'href="([^"]+)">See the pictures', compact_html(page))
    return client.get(html.unescape(link))


def standings(client, board, **query):
    return client.get(f"/api/v1/boards/{board.pk}/standings/", query).json()["results"]


def close_field(board):
    """Six models whose gaps lie on both sides of what is clear."""
    return [add_entry(board, f"Model {number}", 0.5 + 0.009 * number**2) for number in range(6)]


def test_the_sentence_agrees_with_its_own_link_in_every_view(client, board):
    close_field(board)

    outcomes = set()
    for category in ("", *CATEGORIES):
        for metric in ("overall", "strict", *board.version.protocol.keys[:2]):
            page = client.get(board.get_absolute_url(), {"category": category, "sort": metric})
            is_clear = "It is clearly ahead" in words(page)
            assert ("is clearly ahead of" in words(link_to_compare(client, page))) == is_clear, (category, metric)
            outcomes.add(is_clear)
    assert outcomes == {True, False}


@pytest.mark.parametrize("checks", ["one judge", pytest.param("a second judge and votes", marks=pytest.mark.slow)])
def test_compare_gives_every_pair_the_verdict_behind_the_ranges(board, checks):
    field = close_field(board)
    if checks != "one judge":
        skills = dict(zip(field[1:], [0.3, 0.5, 0.4, 0.7, 0.6], strict=True))
        add_second_opinion(board, skills, board.cases()[4:])
        vote(board, field[1], field[5], voters=4)

    doubts = set()
    scores = {
        pair: StoredScores(board, tables.View(), {one.standing_id: one for one in pair})
        for pair in combinations(field, 2)
    }
    for category in (None, *CATEGORIES):
        for metric in ("overall", board.version.protocol.keys[0]):
            wins, losses = Counter(), Counter()
            for (first, other), stored in scores.items():
                [gap] = stored.line("", category, metric).differences
                assert (abs(gap.value) > gap.margin) == (gap.verdict != "unclear" or gap.is_disputed)
                doubts.add(gap.doubt)
                if gap.verdict != "unclear":
                    wins[other if gap.verdict == "better" else first] += 1
                    losses[first if gap.verdict == "better" else other] += 1

            for row in tables.table(board, tables.View(category, metric=metric)).ranked:
                assert (row.best, row.worst) == (1 + losses[row.entry], len(field) - wins[row.entry])
    assert len(doubts) >= (2 if checks == "one judge" else 5)


def test_a_superseded_entry_is_compared_as_its_own_page_ranks_it(board):
    *others, old = close_field(board)
    add_entry(board, old.submission.editor.name, 0.1)

    stored = StoredScores(board, tables.View(), {one.standing_id: one for one in [old, *others]})
    verdicts = Counter(gap.verdict for gap in stored.line("", None, "overall").differences)

    row = tables.position(old).row
    assert (row.best, row.worst) == (1 + verdicts["better"], 6 - verdicts["worse"])


def test_one_judge_leaves_no_trace_of_a_second(client, board, entries):
    page = client.get(board.get_absolute_url())

    assert "It is clearly ahead." in words(page)
    assert "second judge" not in words(page).lower()
    assert standings(client, board)[0]["second_opinion"] is None
    assert client.get(f"/api/v1/boards/{board.pk}/second-judge/").status_code == 404


def test_a_lead_that_both_judges_see_is_clear(client, board, entries):
    add_second_opinion(board, {entries[name]: skill / 2 for name, skill in SKILLS.items()})

    text = words(client.get(board.get_absolute_url()))
    assert "It is clearly ahead under both judges." in text
    assert "A second judge, other, scores the same cases." in text
    assert not any(row["second_opinion"]["depends_on_judge"] for row in standings(client, board))


def test_a_lead_that_the_second_judge_does_not_see_fails_everywhere_but_in_the_past(client, board, entries):
    before = timezone.now().isoformat()
    add_second_opinion(board, dict(zip(entries.values(), [0.1, 0.8, 0.5], strict=True)), board.cases()[::2])

    page = client.get(board.get_absolute_url())
    home = client.get("/")
    for response in (page, home):
        assert "Its lead over Beta and Gamma does not hold under the second judge." in words(response)
    assert "The lead of Alpha over Beta does not hold under the second judge." in words(link_to_compare(client, page))

    alpha = entries["Alpha"]
    embed = client.get(f"/benchmarks/{board.version.benchmark.slug}/embed/")
    own_pages = [client.get(one.get_absolute_url()) for one in (alpha, alpha.submission.editor)]
    for response in (page, home, embed, *own_pages):
        assert "1st under the first judge, 3rd under the second" in response.text

    archive = zipfile.ZipFile(io.BytesIO(client.get(f"/boards/{board.pk}/export/pages.zip").getvalue()))
    for text in (page.text, embed.text, archive.read("index.html").decode()):
        assert "a random sample of 12 cases" in text

    top = standings(client, board)[0]
    assert (top["rank_best"], top["rank_worst"]) == (1, 3)
    assert top["second_opinion"]["rank"] == 3
    assert top["second_opinion"]["depends_on_judge"]
    assert client.get(f"/api/v1/boards/{board.pk}/second-judge/").json()["sample"] == 12

    assert "It is clearly ahead." in words(client.get(board.get_absolute_url(), {"at": before}))


def test_a_lead_is_not_clear_before_the_second_judge_has_scored_both(client, board, entries):
    add_second_opinion(board, {entries["Alpha"]: 0.8, entries["Gamma"]: 0.3})

    text = words(client.get(board.get_absolute_url()))
    assert "Its lead over Beta has not been checked by the second judge." in text
    assert "1 entry has no score from it" in text


def test_votes_against_a_lead_undo_it_from_then_on_and_only_for_the_totals(client, board, entries):
    address = board.get_absolute_url()
    assert "It is clearly ahead." in words(client.get(address))
    before = timezone.now().isoformat()

    vote(board, entries["Beta"], entries["Alpha"], voters=4)

    page = client.get(address)
    assert "Its lead over Beta does not hold in people's votes." in words(page)
    assert "The lead of Alpha over Beta does not hold in people's votes." in words(link_to_compare(client, page))
    assert "It is clearly ahead." in words(client.get(address, {"at": before}))
    assert "It is clearly ahead." in words(client.get(address, {"sort": board.version.protocol.keys[0]}))


@pytest.mark.parametrize(("voters", "every_other", "holds"), [(5, False, True), (4, True, True), (6, True, False)])
def test_split_votes_undo_a_lead_only_once_they_are_enough(client, board, entries, voters, every_other, holds):
    vote(board, entries["Alpha"], entries["Beta"], voters, every_other)

    assert ("It is clearly ahead." in words(client.get(board.get_absolute_url()))) == holds


def test_a_count_that_changes_no_pair_leaves_the_board_alone(board, entries):
    vote(board, entries["Beta"], entries["Alpha"], voters=4)
    board.refresh_from_db()
    changed_at, stored = board.changed_at, PeoplesOrder.objects.count()

    counting.count(board)

    board.refresh_from_db()
    assert board.changed_at == changed_at
    assert PeoplesOrder.objects.count() == stored


def test_an_unrated_entry_is_never_doubted_by_people():
    doubts = peoples_doubts({"1": [0, 2, ENOUGH_VOTES], "2": [1, 3, ENOUGH_VOTES]}, [1, 2, 3])

    assert doubts[0, 1]
    assert not doubts[2].any()
    assert not doubts[:, 2].any()


def test_each_answer_to_a_declaration_filters_the_page_the_api_and_the_exports(client, board, entries):
    for name, tries in {"Alpha": 4, "Beta": 1, "Gamma": None}.items():
        Submission.objects.filter(pk=entries[name].submission_id).update(tries=tries)
    mark_boards_changed()

    for place, (answer, name) in enumerate({"yes": "Alpha", "no": "Beta", "unstated": "Gamma"}.items(), 1):
        query = {"tries": answer}
        assert [row.name for row in client.get(board.get_absolute_url(), query).context["rows"]] == [name]
        assert [(row["model"], row["rank"]) for row in standings(client, board, **query)] == [(name, place)]

    latex = client.get(f"/boards/{board.pk}/export/standings.tex", {"tries": "unstated"}).getvalue().decode()
    assert "several outputs tried for each case: not stated" in latex
    assert "Alpha" not in latex

    assert client.get(board.get_absolute_url(), {"tries": "4"}).status_code == 404
    assert client.get(f"/api/v1/boards/{board.pk}/standings/", {"tries": "4"}).status_code == 400


def test_compare_says_how_many_more_cases_would_settle_a_pair_only_if_it_is_close(client, board):
    first = add_entry(board, "First", 0.8)
    close = add_entry(board, "Close", 0.8)
    far = add_entry(board, "Far", 0.3)
    address = f"/boards/{board.pk}/compare/"

    assert "further cases to settle it" in client.get(address, {"entry": [first.pk, close.pk]}).text
    assert "further cases" not in client.get(address, {"entry": [first.pk, far.pk]}).text
