"""`editrank run` against a hosted service: its facts, refusals, seeds, and requests side by side."""

import json
import shutil
import signal
import subprocess
import sys
import threading

import pytest

import editrank
from editrank.outputs.archives import open_path
from editrank.outputs.attempts import find_facts
from editrank.outputs.bundles import LOCAL_LIMITS
from editrank.outputs.check import check_bundle
from editrank.outputs.report import expected_of
from tests.support.clock import Clock
from tests.support.files import write_benchmark
from tests.support.image_host import MODERATION, UNKNOWN_SEED, ImageHost
from tests.support.installation import wait_until


@pytest.fixture
def host():
    with ImageHost() as host:
        yield host


@pytest.fixture
def arguments(host, tmp_path):
    cases = write_benchmark(tmp_path / "cases")
    return ["run", "painter", "--endpoint", host.url, "--benchmark", cases, "--out", tmp_path / "run"]


@pytest.fixture
def run(command, site, arguments):
    return lambda *flags: command(*arguments, *flags, "--json")[1]


def for_case(number, *answer):
    return lambda form: answer if form["prompt"].endswith(str(number)) else None


def pictures(tmp_path):
    return {path: path.read_bytes() for path in (tmp_path / "run").rglob("*.png")}


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, MODERATION),
        (400, {"error": {"code": "content_policy_violation", "message": "Not allowed."}}),
        (400, {"error": {"code": "contentFilter", "message": "Your task failed."}}),
        (400, {"code": "Client specified an invalid argument", "error": "Image rejected by content moderation."}),
        (422, {"error": {"message": "image may contain NSFW content"}}),
        (500, {"error": {"code": "OutputImageSensitiveContentDetected", "message": ""}}),
        (200, {"data": [{"error": {"code": "contentFilter"}}]}),
    ],
)
def test_a_refusal_is_recorded_and_never_asked_again(run, host, status, body):
    host.script = for_case(4, status, body)
    answer = run()
    assert answer["ok"]
    assert list(answer["refusals"]) == ["remove/0004"]
    assert answer["run_facts"]["share_refused"] == 0.25

    host.script = lambda form: None
    assert list(run("--resume")["refusals"]) == ["remove/0004"]
    assert len(host.forms) == 4


def test_a_blocked_account_is_an_error_that_the_next_run_retries(run, host):
    blocked = {"error": {"code": "Forbidden", "message": "Blocked for behavior that may violate our content policy."}}
    host.script = for_case(4, 403, blocked)
    answer = run()
    assert list(answer["errors"]) == ["remove/0004"]
    assert answer["refusals"] == {}

    host.script = lambda form: None
    assert run("--resume")["run_facts"]["share_failed"] == 0


@pytest.mark.parametrize("flags", [[], ["--limit", 2]], ids=["finished", "unfinished"])
def test_a_run_does_not_pass_for_whatever_is_served_now(run, flags):
    run(*flags)
    assert "may not be this model's" in run()["error"]


def test_a_price_can_be_corrected_without_new_outputs(run, tmp_path, caplog):
    assert run()["run_facts"]["cost_per_edit"] is None
    made = pictures(tmp_path)

    assert run("--resume", "--price", "0.4")["run_facts"]["cost_per_edit"] == pytest.approx(0.4)
    by_tokens = ("--token-price", "output_tokens=40", "--token-price", "input_tokens_details.text_tokens=5")
    assert run("--resume", *by_tokens)["run_facts"]["cost_per_edit"] == pytest.approx(0.0402)
    assert run("--resume")["run_facts"]["cost_per_edit"] == pytest.approx(0.0402)
    assert run("--resume", "--token-price", "output=40")["run_facts"]["cost_per_edit"] is None
    assert "reported no output for them. It reported: input_tokens" in caplog.text
    assert pictures(tmp_path) == made


def test_the_facts_and_the_runs_are_read_from_an_archive(run, host, tmp_path):
    host.script = for_case(4, 400, MODERATION)
    run("--seeds", "7,2", "--price", 0.04)
    (tmp_path / "run/outputs/painter/images/add/0001.png").unlink()
    with (tmp_path / "run/outputs/painter/attempts.jsonl").open("a") as file:
        file.write('\n{"output": "images/add/00')
    shutil.make_archive(tmp_path / "run", "zip", tmp_path / "run")

    with open_path(tmp_path / "run.zip", LOCAL_LIMITS) as bundle:
        report = check_bundle(bundle, expected_of(editrank.load_benchmark(tmp_path / "cases")), LOCAL_LIMITS)
        [(first, second)] = report.runs_by_model()
        facts = find_facts(bundle, first)

    assert (first.seed, second.seed) == (7, 2)
    assert {case: known.cause for case, known in facts.items()} == {1: "", 2: "", 3: "refused"}
    assert [facts[case].cost for case in (1, 2, 3)] == [0.04, 0.04, None]


def test_requests_of_several_seeds_are_in_flight_together(run, host):
    all_have_come = threading.Barrier(8, timeout=20)

    def wait_for_all(form):
        all_have_come.wait()

    host.script = wait_for_all

    assert run("--seeds", "0,1", "--concurrency", 8)["ok"]
    assert sorted(form["seed"] for form in host.forms) == ["0"] * 4 + ["1"] * 4


def test_a_host_that_takes_no_seed_gives_repeats_that_say_so(run, host, caplog):
    host.script = lambda form: (400, UNKNOWN_SEED) if "seed" in form else None
    runs = run("--seeds", "0,1")["runs"]

    assert [one["made"] for one in runs] == [4, 4]
    assert [one["seeded"] for one in runs] == [False, False]
    assert "seed" not in runs[1]["settings"]
    assert "no seed for painter, painter@seed1" in caplog.text
    assert len(host.forms) == 1 + 8


def test_seeds_are_added_to_a_plain_run_and_overwritten_with_it(run, tmp_path):
    run()
    plain = pictures(tmp_path)
    assert "can be added to them with seeds= (--seeds)" in run("--seed", 1)["error"]

    assert [one["seeded"] for one in run("--resume", "--seeds", "0,1")["runs"]] == [False, True]
    assert plain.items() < pictures(tmp_path).items()
    assert "other settings" in run("--seeds", 2, "--set", "quality=low")["error"]

    run("--overwrite")
    assert [folder.name for folder in (tmp_path / "run/outputs").iterdir()] == ["painter"]


def test_a_rate_limit_is_waited_out(run, host, monkeypatch):
    clock = Clock(monkeypatch)
    host.script = lambda form: (429, {}, {"Retry-After": "30"}) if len(host.forms) <= 10 else None

    assert run()["ok"]
    assert clock.elapsed == 300


def test_a_rate_limit_that_never_ends_stops_the_run(run, host, monkeypatch):
    Clock(monkeypatch)
    host.script = lambda form: (429, {})
    assert "over its rate limit" in run()["error"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--seeds", "1,1"], "given twice"),
        (["--seeds", "1", "--set", "seed=2"], "cannot be set as well"),
        (["--price", "1e999"], "A price must be"),
        (["--concurrency", "1000"], "from 1 to 256"),
        (["--token-price", "a=1", "--token-price", "a=2"], "twice"),
    ],
)
def test_bad_flags_are_refused_before_any_call(run, host, flags, message):
    assert message in run(*flags)["error"]
    assert host.forms == []


@pytest.mark.slow
@pytest.mark.usefixtures("ctrl_c")  # A child would inherit the ignored SIGINT of a background job.
@pytest.mark.parametrize(("stop", "kept"), [(signal.SIGKILL, 3), (signal.SIGINT, 5)])
def test_a_stopped_run_loses_at_most_what_was_in_flight(run, host, arguments, tmp_path, stop, kept):
    go_on = threading.Event()
    places = threading.Semaphore(3)

    def hold_all_but_three(form):
        if not places.acquire(blocking=False):
            go_on.wait(60)

    host.script = hold_all_but_three
    flags = ["--seeds", "0,1", "--concurrency", "2"]
    command = [sys.executable, "-m", "editrank", *map(str, arguments), *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len(host.forms) == 5)
        process.send_signal(stop)
        next((line for line in process.stderr if "Stopping" in line), None)
        go_on.set()
        process.communicate()

    saved = pictures(tmp_path)
    lines = [line for path in tmp_path.rglob("attempts.jsonl") for line in path.read_text().strip().splitlines()]
    assert len(saved) == kept
    assert [json.loads(line)["outcome"] for line in lines] == ["made"] * kept

    assert run(*flags, "--resume")["ok"]
    assert saved.items() < pictures(tmp_path).items()
    assert len(pictures(tmp_path)) == 8
