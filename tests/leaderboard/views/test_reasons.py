"""The judge's reasons in the API, the exports and the gallery's search, and who gets them."""

import csv
import io
import json
import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmarks.models import Benchmark
from editrank.judges.base import Scored
from judging.models import Explanation
from judging.services import explanations
from leaderboard.entries import publishing
from leaderboard.standings.reasons import Search
from leaderboard.uploads import receiving
from leaderboard.views import gallery
from tests.support.files import outputs
from tests.support.flows import as_file, drain, fresh, judged

#: What the judge says, by the score that it gives.
WORDS = {
    1: '=HYPERLINK("x") <b>Blurry</b>, 100% so',
    2: "Die STRASSE ist ÜBERMALT.",
    3: "背景被改变了。猫还在。",
    4: "Sharp and clean.",
    5: "A secret masterpiece.",
}


@pytest.fixture
def talking(fake):
    def reply(request):
        score = request.outputs[0].load().getpixel((0, 0))[0] // 50
        scores = dict.fromkeys(request.question.keys, score)
        return Scored(scores, json.dumps(scores | {"explanation": WORDS[score]}))

    fake.meddle = reply


@pytest.fixture
def alpha(talking, ada, board):
    return judged(ada, board, outputs("Alpha", (1, 2, 3, 4)))


def search(client, board, text, **query):
    return client.get(f"/boards/{board.pk}/cases/", {"reasons": text, **query})


def found(page):
    return [(case.key, edit.entry.submission.name) for case, _, edit in page.context["cases"]]


def exported(client, board, name="cases.json", **query):
    text = b"".join(client.get(f"/boards/{board.pk}/export/{name}", query).streaming_content).decode("utf-8-sig")
    return json.loads(text)["rows"] if name.endswith("json") else list(csv.DictReader(io.StringIO(text)))


def reasons_of(rows):
    return [row["reasons"] for row in rows]


def test_the_api_and_the_exports_give_each_cases_reasons(client, api, board, alpha):
    expected = [{"": WORDS[score]} for score in (1, 2, 3, 4)]
    assert reasons_of(api().get(f"/api/v1/entries/{alpha.pk}/cases/").json()["results"]) == expected
    assert reasons_of(exported(client, board)) == expected

    lines = exported(client, board, "cases.csv")
    assert list(lines[0])[-2:] == ["as_of", "reasons"]
    assert reasons_of(lines) == [f"'{WORDS[1]}", WORDS[2], WORDS[3], WORDS[4]]


def test_reasons_take_one_query_for_a_batch_of_cases(board, alpha, monkeypatch):
    monkeypatch.setattr(explanations, "_CASES_A_QUERY", 3)
    cases = list(board.version.cases_in("en"))[::-1]
    judge = board.judge
    with CaptureQueriesContext(connection) as queries:
        reasons = list(explanations.reasons_by_case(judge, alpha.run_id, cases))
    assert reasons == [{"": WORDS[score]} for score in (4, 3, 2, 1)]
    assert len(queries) == 2


def test_the_search_is_plain_text_in_any_case_and_script(client, board, alpha):
    keys_by_search = {
        "BLURRY": ["0001"],
        "übermalt straße": ["0002"],
        "u\u0308bermalt": ["0002"],
        "改变": ["0003"],
        "%": ["0001"],
        "sharp blurry": [],
        ".*": [],
        # These are in the stored reply, but not in its reasons.
        "explanation": [],
        "u80cc": [],
    }
    for text, keys in keys_by_search.items():
        assert [key for key, _ in found(search(client, board, text))] == keys, text
    assert "&lt;b&gt;<mark>Blurry</mark>&lt;/b&gt;" in search(client, board, "blurry").text


def test_the_search_finds_the_best_model_with_the_words_and_joins_other_filters(client, bob, board, alpha, monkeypatch):
    judged(bob, board, outputs("Beta", (4, 4, 4, 1)))
    assert found(search(client, board, "blurry")) == [("0001", "Alpha"), ("0004", "Beta")]
    assert found(search(client, board, "sharp", category="remove")) == [("0003", "Beta"), ("0004", "Alpha")]
    assert found(search(client, board, "sharp", q="0002")) == [("0002", "Beta")]
    assert found(search(client, board, "sharp", entry=alpha.pk)) == [("0004", "Alpha")]
    assert found(search(client, board, "a", entry=alpha.pk, failure="not_followed")) == [("0002", "Alpha")]

    monkeypatch.setattr(gallery, "SEARCHED_ENTRIES", 1)
    page = search(client, board, "Blurry")
    assert found(page) == [("0004", "Beta")]
    assert "Only the top 1 of the models" in page.text


def test_a_search_that_is_too_long_is_not_ignored_in_silence(client, board, alpha):
    assert "The filter “reasons” is left out." in search(client, board, "x" * 201).text


def test_a_private_entrys_reasons_are_its_owners_alone(client, api, ada, bob, board, alpha):
    private = judged(ada, board, outputs("Gamma", (5, 5, 5, 5)), private=True)
    address = f"/api/v1/entries/{private.pk}/cases/"

    client.force_login(ada)
    assert len(found(search(client, board, "secret", entry=private.pk))) == 4
    assert found(search(client, board, "secret")) == []
    assert {"": WORDS[5]} in reasons_of(exported(client, board, include=private.pk))
    assert api(ada).get(address).json()["results"][0]["reasons"] == {"": WORDS[5]}

    for stranger in (bob, None):
        client.force_login(stranger) if stranger else client.logout()
        assert search(client, board, "secret", entry=private.pk).status_code == 404
        assert {"": WORDS[5]} not in reasons_of(exported(client, board))
        assert api(stranger).get(address).status_code == 404


def test_withheld_reasons_reach_nobody_by_any_way(client, api, ada, bob, board, alpha):
    Benchmark.objects.update(download="none")
    case = board.version.cases.get(key="0004")

    for user in (None, ada, bob):
        if user:
            client.force_login(user)
        assert reasons_of(api(user).get(f"/api/v1/entries/{alpha.pk}/cases/").json()["results"]) == [{}] * 4
        assert reasons_of(exported(client, board)) == [{}] * 4
        assert 'name="reasons"' not in client.get(f"/boards/{board.pk}/cases/").text
        assert "No case fits" in search(client, board, "sharp", entry=alpha.pk).text
        assert "Sharp" not in client.get(f"/boards/{board.pk}/cases/{case.pk}/").text


def test_only_the_cases_with_a_target_lose_their_reasons(client, board, alpha):
    case = board.version.cases.get(key="0001")
    board.version.cases.filter(pk=case.pk).update(pictures=[["target", case.source_id]])

    assert reasons_of(exported(client, board)) == [{}, {"": WORDS[2]}, {"": WORDS[3]}, {"": WORDS[4]}]
    assert found(search(client, board, "blurry")) == []
    assert 'name="reasons"' in client.get(f"/boards/{board.pk}/cases/").text


def test_a_past_table_has_no_reasons_of_a_withdrawn_entry(client, ada, board, alpha):
    then = timezone.now().isoformat()
    publishing.withdraw(alpha.submission, ada)
    assert reasons_of(exported(client, board, at=then)) == [{}] * 4
    assert "No case fits" in search(client, board, "sharp", at=then).text


def test_a_past_table_has_no_reasons_about_a_later_output(client, talking, ada, board):
    entry = judged(ada, board, outputs("Alpha", (4, 4, 4, None)))
    then = timezone.now().isoformat()
    upload = receiving.receive(ada, board, as_file(outputs("Alpha", (None, None, None, 1))), adds_to=entry.submission)
    drain("intake")
    receiving.confirm(fresh(upload), {"Alpha": "Alpha"})
    drain()

    assert reasons_of(exported(client, board))[3] == {"": WORDS[1]}
    assert reasons_of(exported(client, board, at=then))[3] == {}
    assert found(search(client, board, "blurry", at=then)) == []


def test_a_judge_of_scores_alone_offers_no_search_until_it_explains_one(client, fake, ada, board):
    fake.meddle = lambda request: Scored(dict.fromkeys(request.question.keys, 3), '{"score": 3}')
    entry = judged(ada, board, outputs())
    assert 'name="reasons"' not in client.get(f"/boards/{board.pk}/cases/").text

    Explanation.objects.create(verdict=entry.run.jobs.get(case__key="0002").verdict, text="A late word.")
    assert 'name="reasons"' in client.get(f"/boards/{board.pk}/cases/").text
    assert found(search(client, board, "late")) == [("0002", "Alpha")]


def test_an_excerpt_is_a_part_of_its_text_and_marks_the_word():
    chance = random.Random(0)
    for _ in range(200):
        text = "".join(chance.choices("abAßİΣς猫 ", k=chance.randint(5, 400))) + "z"
        word = chance.choice(text.split())[:5]
        pieces = Search.of(word).excerpt(text)
        assert "".join(piece.text for piece in pieces).strip("…") in text
        assert word.casefold() in "".join(piece.text for piece in pieces if piece.matches).casefold()
