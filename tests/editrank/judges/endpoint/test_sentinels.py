"""What the library keeps of a hosted judge: sentinels for drift, reasons, and the answers of a stopped list."""

import json
import random
import re
import shutil
import stat
from collections import Counter
from datetime import timedelta

import pytest

import editrank
from editrank.judges import drift
from editrank.judges.base import JudgeUnavailableError
from editrank.judges.verdicts import VerdictFile
from tests.support.endpoint import Endpoint, completion, error, pictures_of, prompt_of
from tests.support.files import encoded, noise, write_benchmark
from tests.support.judge_server import served

SENTINELS = 8


class Script:
    """A judge with a taste of its own for each picture, and noise."""

    def __init__(self):
        self.shift = 0
        self.noise = 0.3
        self._times_asked = Counter()

    def __call__(self, body):
        pixel = pictures_of(body)[-1].getpixel((0, 0))
        taste = 2 + pixel[0] / 128
        # The order in which calls arrive must not change the answers.
        self._times_asked[pixel] += 1
        generator = random.Random(f"{pixel} {self._times_asked[pixel]}")

        keys = re.findall(r'"(\w+)": <score>', prompt_of(body))
        scores = {key: min(5, max(0, round(generator.gauss(taste + self.shift, self.noise)))) for key in keys}
        return completion(json.dumps(scores | {"explanation": {keys[0]: "The cat is blurred."}}))


@pytest.fixture
def script(server, monkeypatch, tmp_path):
    """Fewer sentinels than usual keep these tests quick."""
    monkeypatch.setenv("EDITRANK_DATA", str(tmp_path))
    monkeypatch.setattr(drift, "LONG_RUN", SENTINELS)
    monkeypatch.setattr(drift, "SENTINELS", SENTINELS)
    server.answer = Script()
    return server.answer


@pytest.fixture
def load(server, script):
    def load(**values):
        values = {"MODEL": "judge", "URL": server.url, "CONCURRENCY": 2, **values}
        settings = {f"EDITRANK_ENDPOINT_{name}": value for name, value in values.items()}
        return editrank.load_judge("endpoint", settings=settings)

    return load


@pytest.fixture
def after_a_pause(load, server, monkeypatch):
    """The judge's noise is known, and its last check is long ago."""
    load().score_many(edits(1))
    monkeypatch.setattr(drift, "PAUSE", timedelta(0))
    server.seen.clear()


def edits(model, number=SENTINELS):
    return [(noise(), noise(100 * model + index), "Add a cat.") for index in range(number)]


def test_the_noise_is_learned_once_and_as_estimated(load, script, server):
    script.noise = 0  # so that no check takes a further round
    judge = load()
    assert judge.drift_check_calls(SENTINELS) == 3 * SENTINELS

    judge.score_many(edits(1))
    assert len(server.seen) == 4 * SENTINELS

    load().score_many(edits(2))
    assert len(server.seen) == 5 * SENTINELS


def test_a_drifted_judge_is_stopped_for_good_and_a_revision_goes_on(after_a_pause, load, script, server, tmp_path):
    script.shift = -1
    with pytest.raises(drift.JudgeDriftedError, match=r"has drifted.*EDITRANK_ENDPOINT_REVISION"):
        load().score_many(edits(2))
    assert len(server.seen) == drift.ROUNDS * SENTINELS

    script.shift = 0
    with pytest.raises(drift.JudgeDriftedError):
        load().score(*edits(2)[0])
    assert len(server.seen) == drift.ROUNDS * SENTINELS
    assert {path.name for path in tmp_path.glob("sentinels/*/*")} <= {"state.json", "lock"}

    assert load(REVISION="2").score(*edits(2)[0]).overall > 0


def test_stored_scores_and_reasons_need_no_call_after_a_drift(after_a_pause, load, script, server):
    judge = load()
    old = [judge.prepare(*edits(3)[0], {})]
    outcomes = judge.outcomes_of(old, VerdictFile.in_cache(judge.facts))
    script.shift = -1
    with pytest.raises(drift.JudgeDriftedError):
        judge.score_many(edits(2))
    server.seen.clear()

    assert load().outcomes_of(old, VerdictFile.in_cache(judge.facts)) == outcomes
    assert list(outcomes[0].reasons.values()) == ["The cat is blurred."]
    assert not server.seen


def test_scores_from_just_before_a_drift_was_found_are_named(load, script, tmp_path, monkeypatch, caplog):
    benchmark = write_benchmark(tmp_path / "toy")

    def evaluate(name, seed):
        out = tmp_path / name
        return editrank.evaluate(lambda *_: noise(seed), benchmark, load(), out=out, resume=True, progress=False)

    evaluate("Early", 1)
    load().score_many(edits(1))
    script.shift = -1
    assert evaluate("Late", 2).cases_in_doubt == 0
    monkeypatch.setattr(drift, "PAUSE", timedelta(0))
    with pytest.raises(drift.JudgeDriftedError):
        load().score_many(edits(2))

    early, late = evaluate("Early", 1), evaluate("Late", 2)
    ranking = editrank.rank_results([early, late])

    assert (early.cases_in_doubt, late.cases_in_doubt) == (0, 4)
    assert ranking.caveats == [late.drift_warning]
    assert "4 of the 4 cases of Late" in caplog.text
    assert "4 of the 4 cases of Late" in ranking.save_report(tmp_path / "report.html").read_text()


def test_an_estimate_says_that_the_judge_has_drifted(after_a_pause, load, script, caplog):
    script.shift = -1
    with pytest.raises(drift.JudgeDriftedError):
        load().score_many(edits(2))

    assert load().drift_check_calls(10) == 0
    assert "has drifted" in caplog.text


def test_a_drift_in_the_middle_of_a_long_run_stops_it(load, script, server, monkeypatch):
    monkeypatch.setattr(drift, "CHECK_EVERY", 10)

    def answer(body):
        script.shift = -1 if len(server.seen) > 10 + 3 * SENTINELS else 0
        return script(body)

    server.answer = answer
    with pytest.raises(drift.JudgeDriftedError, match="last 10 answers"):
        load().score_many(edits(1, 40))


def test_the_same_requests_are_sent_when_the_files_have_gone(load, server, tmp_path, monkeypatch):
    folder = tmp_path / "mine"
    folder.mkdir()
    for index, (_, output, _) in enumerate(edits(1)):
        (folder / f"{index}.jpg").write_bytes(encoded(output, "JPEG", comment=b"my secret"))
    load().score_many([(noise(), path, "Add a cat.") for path in folder.iterdir()])
    first_requests = server.seen[:SENTINELS]
    shutil.rmtree(folder)
    monkeypatch.setattr(drift, "PAUSE", timedelta(0))
    server.seen.clear()

    load().score_many(edits(2))

    assert all(request in first_requests for request in server.seen[:SENTINELS])
    [kept] = tmp_path.glob("sentinels/*")
    assert stat.S_IMODE(kept.stat().st_mode) == 0o700
    assert not any(b"my secret" in path.read_bytes() for path in kept.iterdir())


def test_another_server_is_not_sent_the_kept_pictures(after_a_pause, load):
    with Endpoint() as other:
        load(URL=other.url).score_many(edits(2, 1))

    assert len(other.seen) == 1


def test_a_check_counts_against_the_cap(after_a_pause, load, server):
    with pytest.raises(JudgeUnavailableError, match="spending cap"):
        load(CAP_TOKENS=3000, CONCURRENCY=1).score_many(edits(2))

    assert len(server.seen) == 3


def test_a_cap_that_only_the_check_after_a_run_reaches_costs_no_scores(load, caplog):
    assert len(load(CAP_TOKENS=1000 * (SENTINELS + 2)).score_many(edits(1))) == SENTINELS
    assert "spending cap" in caplog.text


def test_failed_checks_are_no_drift(after_a_pause, load, script, server, caplog):
    server.answer = lambda body: completion("No.") if len(server.seen) <= SENTINELS else script(body)

    assert len(load().score_many(edits(2))) == SENTINELS
    assert "could not be checked" in caplog.text
    assert len(server.seen) == 2 * SENTINELS


@pytest.mark.parametrize("content", ["", "[]", '{"kept": {"a": 1}}'])
def test_a_damaged_record_is_named_and_begun_anew(load, tmp_path, caplog, content):
    load().score(*edits(1)[0])
    [path] = tmp_path.glob("sentinels/*/state.json")
    path.write_text(content)

    load().score(*edits(2)[0])

    assert "is damaged" in caplog.text
    assert json.loads(path.read_text())["calls_since"] == 1


def test_a_folder_that_cannot_be_written_does_not_stop_the_judge(load, tmp_path, caplog):
    (tmp_path / "sentinels").touch()
    (tmp_path / "unfinished").touch()

    assert len(load().score_many(edits(1, 2))) == 2
    assert "cannot be written" in caplog.text


def test_without_checks_nothing_is_kept(load, server, tmp_path):
    load(CHECK_DRIFT="false").score_many(edits(1))

    assert len(server.seen) == SENTINELS
    assert not (tmp_path / "sentinels").exists()


def test_reasons_reach_a_score_a_served_judges_score_and_a_case(load, server, tmp_path):
    judge = load(CHECK_DRIFT="false")
    reasons = {judge.protocol.keys[0]: "The cat is blurred."}
    benchmark = write_benchmark(tmp_path / "toy")
    assert judge.score(*edits(1)[0]).reasons == reasons

    with served(judge) as url:
        remote = editrank.load_judge(url)
        assert remote.score_many(edits(1, 1))[0].reasons == reasons

        for name, used in {"near": judge, "far": remote}.items():
            for _ in ("judged", "stored"):
                result = editrank.evaluate(lambda image, _: image, benchmark, used, out=tmp_path / name, progress=False)
                assert [case.reasons for case in result.cases] == [reasons] * 4


@pytest.mark.parametrize("concurrency", [1, 3])
def test_a_stopped_list_goes_on_where_it_stopped(load, script, server, tmp_path, concurrency):
    server.answer = lambda body: script(body) if len(server.seen) <= 4 else error(401)
    with pytest.raises(JudgeUnavailableError):
        load(CONCURRENCY=concurrency, CHECK_DRIFT="false").score_many(edits(1))
    [path] = tmp_path.glob("unfinished/*")
    kept = len(path.read_text().split("\n")) - 1
    server.answer = script
    server.seen.clear()

    scores = load(CONCURRENCY=concurrency, CHECK_DRIFT="false").score_many(edits(1))

    assert kept >= 2
    assert len(server.seen) == SENTINELS - kept
    assert all(score.reasons for score in scores)
    assert not path.exists()
