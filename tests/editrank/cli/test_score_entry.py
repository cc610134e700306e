"""`editrank score ADDRESS` repeats an entry's score, against a site and a hosted judge of our own."""

import html
import json
import re
import shlex

import pytest

from benchmarks.models import Benchmark
from editrank.judges.base import Failed, Scored
from leaderboard.accounts.tokens import create_token
from leaderboard.models import Editor
from tests.support.endpoint import Endpoint, by_first_pixel, completion
from tests.support.files import CASES, outputs, write_benchmark
from tests.support.flows import imported, judged
from tests.support.rich_cases import TRY_ON, TURNS, rich_outputs, write_rich


@pytest.fixture(autouse=True)
def _clean_machine(tmp_path, monkeypatch):
    monkeypatch.setattr("editrank.cli.score_entry.working_folder", lambda: tmp_path / "visitor")


@pytest.fixture
def printed(client, live_server):
    """The command on an entry's page, less the program's name."""

    def read(entry):
        page = client.get(entry.get_absolute_url(), HTTP_HOST=live_server.url.removeprefix("http://")).text
        return shlex.split(html.unescape(re.search(r"<code>editrank (score .*?)</code>", page)[1]))

    return read


@pytest.fixture
def entry(ada, board):
    return judged(ada, board, outputs("It's $(odd) & <b>", (5, 2, None, 1)))


def test_the_printed_command_judges_afresh_each_time_and_finds_the_same_scores(printed, command, entry, fake):
    for _ in range(2):
        calls = fake.calls
        status, out, _ = command(*printed(entry))

        assert status == 0
        assert out.endswith("in any dimension: 0 of 4.\nThe scores match.\n")
        assert fake.calls - calls == 3


def test_it_names_the_case_that_differs(printed, command, entry, fake):
    other_scores = dict.fromkeys(entry.board.protocol.keys, 2.0)
    fake.meddle = lambda request: Scored(other_scores) if "0002" in request.instruction else None

    status, answer, _ = command(*printed(entry), "--json")

    assert status == 1
    assert answer["verdict"] == "different"
    assert answer["same_judge"]
    assert answer["site"]["overall"] == entry.standing.overall
    assert [case["id"] for case in answer["differing"]] == ["0002"]
    assert "add/0002" in command(*printed(entry))[1]


def test_it_says_how_the_judge_differs(printed, command, entry, fake):
    fake.revision += 1
    answer = command(*printed(entry), "--json")[1]

    assert not answer["same_judge"]
    assert f"Its revision is {fake.revision}, and the site's is {fake.revision - 1}." in answer["notes"]


def test_a_repeat_that_failed_goes_on_where_it_stopped_and_says_so(printed, command, entry, fake):
    fake.meddle = lambda request: Failed("No.", final=True) if "0002" in request.instruction else None
    status, answer, _ = command(*printed(entry), "--json")
    assert status == 1
    assert answer["verdict"] == "incomplete"

    fake.meddle = lambda request: None
    calls = fake.calls
    answer = command(*printed(entry), "--json")[1]
    assert answer["ok"]
    assert "not finished" in answer["notes"][0]
    assert fake.calls - calls == 1


def test_an_entry_of_an_older_version_gets_that_version(printed, command, entry, tmp_path):
    imported(write_benchmark(tmp_path / "later/toy", [*CASES[1:], ("add", "0005")]))
    assert entry.board.version.benchmark.latest_version().number == 2

    answer = command(*printed(entry), "--json")[1]
    assert answer["verdict"] == "same"
    assert answer["version"] == 1
    assert answer["compared"] == 4


def test_a_second_language_with_a_hidden_case_and_an_unreadable_output(printed, command, fake, ada, tmp_path):
    table = write_benchmark(tmp_path / "two") / "cases.jsonl"
    english = [json.loads(line) for line in table.read_text().splitlines()]
    english[0]["hidden"] = True
    chinese = [row | {"language": "zh", "instruction": f"改 {row['id']}"} for row in english]
    table.write_text("".join(json.dumps(row) + "\n" for row in english + chinese))
    files = outputs() | {"outputs/Alpha/images/remove/0004.png": b"No picture."}
    entry = judged(ada, imported(table.parent, "zh"), files)
    Editor.objects.filter(name="Alpha").update(name="en")

    answer = command(*printed(entry), "--json")[1]
    assert answer["verdict"] == "same"
    assert answer["language"] == "zh"
    assert answer["compared"] == 3
    assert all(instruction.startswith("改") for instruction in fake.batches[-1])


def test_turns_and_references_under_an_owners_protocol(printed, command, hosted, ada, tmp_path, monkeypatch):
    monkeypatch.setenv("EDITRANK_ENDPOINT_X_URL", hosted[1].url)
    without_target = {key: value for key, value in TRY_ON.items() if key != "target"}
    entry = judged(ada, imported(write_rich(tmp_path / "rich", [TURNS, without_target])), rich_outputs())

    answer = command(*printed(entry), "--json")[1]
    assert answer["verdict"] == "same"
    assert answer["same_judge"]


def test_a_token_is_sent_only_when_the_command_says_so(printed, command, client, ada, bob, board, monkeypatch):
    entry = judged(ada, board, outputs(), private=True)
    client.force_login(ada)
    arguments = printed(entry)
    monkeypatch.setenv("EDITRANK_TOKEN", create_token(ada, "x")[1])

    assert command(*arguments)[0] == 0
    assert "add --private" in command(*arguments[:2])[2]

    monkeypatch.setenv("EDITRANK_TOKEN", create_token(bob, "x")[1])
    assert "may not see it" in command(*arguments)[2]


def test_private_sources_need_a_copy_and_their_copies_are_not_compared(printed, command, client, ada, board, tmp_path):
    files = outputs() | {"outputs/Alpha/images/add/0001.png": (tmp_path / "toy/source/add-0001.png").read_bytes()}
    entry = judged(ada, board, files)
    Benchmark.objects.update(download="none")
    *arguments, flag, placeholder = printed(entry)

    assert placeholder == "FOLDER"
    assert client.get(f"/api/v1/entries/{entry.pk}/repeat/cases/").status_code == 404
    assert "Name your own copy" in command(*arguments)[2]

    answer = command(*arguments, flag, tmp_path / "toy", "--json")[1]
    assert answer["verdict"] == "same"
    assert answer["compared"] == 3
    assert answer["notes"] == ["Cases that are not compared, since their outputs are copies of private sources: 1."]

    answer = command(*arguments, flag, write_benchmark(tmp_path / "fewer", CASES[:3]), "--json")[1]
    assert answer["verdict"] == "different"
    assert "The cases here lack 1 of the site's, such as remove/0004." in answer["notes"]


@pytest.fixture
def hosted(site, ada, tmp_path, monkeypatch):
    """An entry that a hosted judge scored under settings of its own, and that judge's server."""
    with Endpoint() as server:
        settings = {"MODEL": "judge", "READOUT": "generate", "REVISION": "may", "MAX_BLOCKS": "64"}
        settings |= {"URL": server.url, "KEY": "the-sites-key"}
        site.EDITRANK_JUDGE = "endpoint-x"
        site.EDITRANK_BACKEND_OPTIONS = {f"EDITRANK_ENDPOINT_X_{key}": value for key, value in settings.items()}
        yield judged(ada, imported(write_benchmark(tmp_path / "toy")), outputs()), server


def test_a_hosted_judge_needs_only_an_address_and_a_key(printed, command, client, hosted, monkeypatch, caplog):
    entry, server = hosted
    told = client.get(entry.get_absolute_url()).text + client.get(f"/api/v1/entries/{entry.pk}/repeat/").text
    assert "EDITRANK_ENDPOINT_X_KEY" in told
    assert "the-sites-key" not in told
    assert str(server.server_port) + "/v1" not in told
    assert "Set EDITRANK_ENDPOINT_X_KEY" in command(*printed(entry))[2]
    assert command(*printed(entry), "--estimate", "--json")[1]["estimate"]["calls"] == 4

    monkeypatch.setenv("EDITRANK_ENDPOINT_X_URL", server.url)
    answer = command(*printed(entry), "--json")[1]
    assert answer["verdict"] == "same"
    assert answer["here"] == answer["site"]
    assert "has no effect" not in caplog.text


@pytest.mark.parametrize(("moves", "verdict"), [((1, -1, 0, 0), "noise"), ((1, 1, 1, 1), "different")])
def test_a_hosted_judges_noise_is_told_from_a_shift(printed, command, hosted, monkeypatch, moves, verdict):
    entry, server = hosted
    monkeypatch.setenv("EDITRANK_ENDPOINT_X_URL", server.url)
    remaining = list(moves)

    def moved(body):
        scores = json.loads(by_first_pixel(body)[2]["choices"][0]["message"]["content"])
        move = remaining.pop()
        return completion(json.dumps({key: score + move for key, score in scores.items()}))

    server.answer = moved
    assert command(*printed(entry), "--json")[1]["verdict"] == verdict


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["http://127.0.0.1/boards/1/"], 1, "is not the address of an entry"),
        (["http://127.0.0.1/entries/1/", "--csv", "a.csv"], 2, "--csv cannot go with"),
        (["http://127.0.0.1/entries/1/", "--split", "dev"], 2, "that --benchmark names"),
        (["outputs"], 2, "--benchmark is required"),
        (["outputs", "--benchmark", "toy", "--private"], 2, "--private is for"),
    ],
)
def test_wrong_arguments_are_refused_before_any_request(site, command, arguments, status, cause):
    answer = command("score", *arguments)
    assert answer[0] == status
    assert cause in answer[2]
