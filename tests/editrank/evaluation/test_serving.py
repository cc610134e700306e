import base64
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx2
import pytest

import editrank
from editrank.evaluation import serving
from editrank.evaluation.edits import make_edit
from editrank.evaluation.serving.server import Batcher
from editrank.judges import built_in_judges
from editrank.judges.base import DeviceLostError, Failed
from tests.support.editing import editor, scoring
from tests.support.fake_judge import overall
from tests.support.files import noise, picture
from tests.support.judge_server import served


def item(score=3, **changes):
    files = {"source": picture(), "output": picture(score, seed=1)}
    return {key: base64.b64encode(file).decode() for key, file in files.items()} | {"instruction": "Do."} | changes


@pytest.fixture
def url(judge):
    with served(judge) as url:
        yield url


def test_plain_json_gets_a_score_or_an_error_for_each_item(url, judge, backend):
    backend.meddle = lambda request: Failed("No reply.") if request.instruction == "Bad." else None
    answer = httpx2.post(f"{url}/score", json={"items": [item(4), item(instruction="Bad."), item(output="")]}).json()

    good, bad, empty = answer["scores"]
    assert answer["fingerprint"] == judge.fingerprint
    assert good["overall"] == overall(4)
    assert bad == {"error": "No reply.", "unreadable": False}
    assert empty == {"error": "The output of item 2 is empty.", "unreadable": True}


def test_a_served_judge_is_used_like_a_local_one(url, judge, toy):
    remote = editrank.load_judge(url)
    triples = [(noise(), scoring(number % 6, number), "Do.") for number in range(70)]

    assert remote.score_many(triples) == judge.score_many(triples)
    assert editrank.evaluate(editor(2), toy, remote).compare(editrank.evaluate(editor(2), toy, judge)).ties == 12
    with pytest.raises(editrank.InputError, match="scores under unieditbench-image, and not gedit"):
        editrank.load_judge(url, "gedit")


def test_what_only_the_server_can_decide_is_not_taken_in_silence(url, judge, caplog):
    editrank.load_judge(url, device="cuda:1", settings={"EDITRANK_READOUT": "mode"})
    assert len([message for message in caplog.messages if "whose server decides that" in message]) == 2

    with pytest.raises(editrank.InputError, match="another version of the protocol unieditbench-image"):
        editrank.load_judge(url, judge.protocol.with_prompts({"naturalness": "Is it pretty?"}))


def test_a_host_that_swaps_its_model_behind_a_restarted_server_is_refused(url, judge):
    judge.model.served_by = "first"
    remote = editrank.load_judge(url)

    judge.model.served_by = "second"
    with pytest.raises(editrank.RefusalError, match="was served by first, and is now served by second"):
        remote.score(noise(), scoring(1), "Do.")


def test_turns_and_further_pictures_reach_a_served_judge(backend, monkeypatch):
    monkeypatch.setitem(built_in_judges(), "fake", replace(built_in_judges()["fake"], sees_pictures=True))
    seen = []
    backend.meddle = lambda request: seen.append((request.instruction, [role for role, _ in request.pictures]))

    with served(editrank.load_judge("fake")) as url:
        outputs = [scoring(2, 1), scoring(4, 2)]
        score = editrank.load_judge(url).score(noise(), outputs, ["Do.", "Undo."], references=[noise()], target=noise())

    assert seen == [("Do.", ["reference"]), ("Undo.", ["reference", "target"])]
    assert score.overall == (overall(2) + overall(4)) / 2


def test_concurrent_callers_get_their_own_scores(url):
    remote = editrank.load_judge(url)
    with ThreadPoolExecutor(8) as callers:
        scores = callers.map(lambda number: remote.score(noise(), scoring(number % 6), "Do."), range(40))
    assert [score.overall for score in scores] == [overall(number % 6) for number in range(40)]


def test_calls_that_come_while_the_judge_is_busy_share_one_batch(judge, backend):
    started, go_on = threading.Event(), threading.Event()
    backend.batch_size = 8
    backend.meddle = lambda request: started.set() or (go_on.wait() and None)
    batcher = Batcher(judge)

    def call(number):
        return batcher.submit([make_edit(judge.protocol, noise(), scoring(1), f"Do {number}.")])

    answers = [call(0)]
    started.wait()
    answers += [call(number) for number in range(1, 9)]
    answers.pop().cancel()
    go_on.set()

    assert [len(answer.result()) for answer in answers] == [1] * 8
    assert [len(batch) for batch in backend.batches] == [1, 7]


@pytest.mark.parametrize(
    ("request_options", "status", "message"),
    [
        ({"json": {"items": [item(instruction="")]}}, 400, "The instruction of item 0 is empty"),
        ({"json": {"items": [item(source="a")]}}, 400, "items.0.source: Base64"),
        ({"json": {"items": [item(path="a.png")]}}, 400, "items.0.path: Extra inputs"),
        ({"json": {"items": [item(source="", output="")] * 257}}, 400, "at most 256"),
        ({"json": {"items": [item(fields={"mask": "a.png"})]}}, 400, "belongs beside 'source'"),
        ({"json": {"items": [item(references=[item()["source"]])]}}, 400, "cannot see reference pictures"),
        ({"json": [1]}, 400, "The body"),
        ({"json": {"items": [item()] * 20}}, 413, "at most"),
        ({"json": {"items": [{}] * 6000}}, 413, "10,000 values"),
        ({"json": dict.fromkeys(range(2001))}, 413, "2,000 keys"),
        ({"content": b"\x80\x04."}, 415, "Send JSON"),
        ({"json": {"items": []}, "headers": {"Host": "example.org"}}, 403, "only as localhost"),
    ],
)
def test_a_wrong_request_is_named(url, monkeypatch, request_options, status, message):
    monkeypatch.setattr(serving, "MAX_BODY_BYTES", 100_000)
    monkeypatch.setattr(serving, "MAX_VALUES", 10_000)
    monkeypatch.setattr(serving, "MAX_KEYS", 2000)
    response = httpx2.post(f"{url}/score", **request_options)
    assert response.status_code == status
    assert message in response.json()["detail"]


def test_a_judge_that_breaks_down_says_so_and_the_server_goes_on(url, backend):
    def lose_the_gpu(request):
        raise DeviceLostError("The GPU has failed.")

    remote = editrank.load_judge(url)
    backend.meddle = lose_the_gpu
    with pytest.raises(editrank.JudgeError, match=r"503\. The GPU has failed"):
        remote.score(noise(), noise(), "Do.")

    backend.meddle = lambda request: None
    assert remote.score(noise(), scoring(1), "Do.").overall == overall(1)


def test_a_token_is_needed_once_it_is_set(judge):
    with served(judge, "a-secret") as url:
        assert editrank.load_judge(url, token="a-secret").fingerprint == judge.fingerprint
        assert httpx2.post(f"{url}/score", json={"items": []}).status_code == 401
        with pytest.raises(editrank.JudgeError, match="needs its token"):
            editrank.load_judge(url, token="wrong")


def test_the_command_listens_beyond_loopback_only_with_a_token(command, backend, monkeypatch):
    monkeypatch.delenv(serving.TOKEN_VARIABLE, raising=False)
    monkeypatch.delattr("socket.create_server")
    status, _, err = command("serve_judge", "fake", "--host", "0.0.0.0")
    assert status == 1
    assert backend.loads == 0
    assert serving.TOKEN_VARIABLE in err


def test_ctrl_c_keeps_what_a_served_judge_is_working_on(url, backend, toy, tmp_path, ctrl_c):
    remote = editrank.load_judge(url)
    remote._http.event_hooks["request"] = [lambda request: ctrl_c()]
    with pytest.raises(KeyboardInterrupt):
        editrank.evaluate(editor(2), toy, remote, out=tmp_path / "run")
    assert backend.calls == len(toy)

    editrank.evaluate(editor(2), toy, url, out=tmp_path / "run")
    assert backend.calls == len(toy)
