"""`score`, `validate` and `table` on several folders, and on what `run` has recorded."""

import csv
import io
import json
import shutil

import pytest

from tests.support.files import picture, write_benchmark
from tests.support.image_host import MODERATION, ImageHost

REFUSED_CASE = "remove/0004"


@pytest.fixture
def cases(fake, tmp_path):
    return write_benchmark(tmp_path / "cases")


@pytest.fixture
def run(command, cases, tmp_path):
    """Runs a service that refuses one of the four cases, and returns the folder of its outputs."""
    with ImageHost() as host:
        host.script = lambda form: (400, MODERATION) if form["prompt"].endswith("4") else None

        def run(out, *flags):
            command("run", "painter", "--endpoint", host.url, "--benchmark", cases, "--out", tmp_path / out, *flags)
            return tmp_path / out / "outputs"

        yield run


@pytest.fixture
def score(command, cases):
    return lambda *arguments: command("score", *arguments, "--benchmark", cases, "--judge", "fake", "--no-baseline")


def names(answer):
    return [model["name"] for model in answer["models"]]


def test_namesakes_get_the_part_of_their_path_that_differs(run, score):
    first = run("ckpt-1", "--seeds", "0,1")
    second = run("ckpt-2")

    answer = score(first, second, "--json")[1]
    assert names(answer) == ["ckpt-1/painter", "ckpt-2/painter"]
    assert [model["run_count"] for model in answer["models"]] == [2, 1]
    assert "has the highest" in answer["findings"][0]

    one_by_one = score(first / "painter@seed1", first / "painter", second / "painter", "--json")[1]
    assert names(one_by_one) == names(answer)
    assert one_by_one["models"][0]["totals"] == answer["models"][0]["totals"]


def test_paths_that_overlap_are_refused(run, score):
    outputs = run("a")
    assert "are the same outputs" in score(outputs, outputs / ".." / "outputs")[2]
    assert "lies inside" in score(outputs / "painter", outputs)[2]


def test_a_name_is_for_one_model_with_all_of_its_runs(run, score):
    outputs = run("a", "--seeds", "0,1")
    [model] = score(outputs, "--name", "Mine", "--json")[1]["models"]

    assert model["name"] == "Mine"
    assert [one["seed"] for one in model["runs"]] == [0, 1]
    assert "--name is for one model" in score(outputs, run("b"), "--name", "Mine")[2]


def test_an_archive_gives_one_model_with_its_facts(run, score, tmp_path):
    archive = shutil.make_archive(tmp_path / "all", "zip", run("a", "--seeds", "0,1", "--price", "0.04"))
    _, answer, said = score(archive, "--json", "--csv", tmp_path / "cases.csv")

    [model] = answer["models"]
    assert model["overall"] == pytest.approx(sum(one["overall"] for one in model["runs"]) / 2)
    assert model["run_facts"]["cost_per_edit"] == pytest.approx(0.04)
    assert model["run_facts"]["share_refused"] == 0.25
    assert model["refused"] == 2
    assert f"Refused:\n    {REFUSED_CASE}" in said
    assert "It lacks the same outputs as painter." in said
    assert "Missing:" not in said
    assert "ignored" not in said

    rows = list(csv.DictReader(io.StringIO((tmp_path / "cases.csv").read_text("utf-8-sig"))))
    assert [row["seed"] for row in rows] == ["0"] * 4 + ["1"] * 4
    assert [row["status"] for row in rows if row["cause"] == "refused"] == ["missing"] * 2


def test_the_terminal_and_the_table_show_the_facts(run, score, command, tmp_path):
    outputs = run("a", "--seeds", "0,1", "--price", "0.04")
    saved = tmp_path / "scores.json"
    saved.write_text(json.dumps(score(outputs, "--json")[1]))

    for shown in (score(outputs)[1], command("table", saved)[1], command("table", saved, "--latex")[1]):
        assert "$0.04" in shown
        assert "25%" in shown.replace("\\", "")
        assert "Spread" in shown
    assert "$0.04" not in command("table", saved, "--no-facts")[1]

    header = command("table", saved, "--csv")[1].splitlines()[0]
    assert header.endswith("Caption,median_seconds,slow_seconds,cost_per_edit,share_refused,run_count,spread")


def test_an_unfinished_run_is_named_beside_the_scores(run, score):
    outputs = run("a", "--seeds", "0,1,2")
    next((outputs / "painter@seed1").rglob("*.png")).unlink()
    shutil.rmtree(outputs / "painter@seed2" / "images")
    (outputs / "painter@seed2" / "attempts.jsonl").unlink()
    _, answer, said = score(outputs, "--json")

    assert any("painter@seed1 is unfinished: it lacks 1 of" in caveat for caveat in answer["caveats"])
    assert "painter@seed2 has no output" in said
    assert any("painter@seed2 has no output" in caveat for caveat in answer["caveats"])
    assert "further runs beside it" in score(outputs / "painter")[2]


@pytest.mark.parametrize("one_by_one", [False, True])
def test_a_run_whose_every_edit_was_refused_gets_the_lowest_score(command, cases, score, tmp_path, one_by_one):
    with ImageHost() as host:
        host.script = lambda form: (400, MODERATION) if form["model"] == "prude" or form["seed"] == "0" else None
        flags = ["--endpoint", host.url, "--benchmark", cases, "--out", tmp_path / "a", "--seeds", "0,1"]
        for name in ("painter", "prude"):
            assert "gets the lowest score" in command("run", name, *flags)[2]
    outputs = tmp_path / "a" / "outputs"
    given = sorted(outputs.iterdir()) if one_by_one else [outputs]
    _, answer, said = score(*given, "--json", "--report", tmp_path / "report.html")

    painter, prude = sorted(answer["models"], key=lambda model: model["name"])
    refused, answered = painter["runs"]
    assert refused["overall"] == prude["overall"] < answered["overall"]
    assert painter["overall"] == pytest.approx((refused["overall"] + answered["overall"]) / 2)
    assert painter["run_facts"]["share_refused"] == 0.5
    assert prude["run_facts"]["share_refused"] == 1
    assert "left out" not in said
    assert "Every edit in prude was refused" in score(outputs / "prude")[2]


def test_a_card_calls_no_model_beaten_that_is_too_close_to_call(command, cases, run, score, tmp_path):
    cheap = run("cheap", "--price", "0.01")
    dear = run("dear", "--price", "0.04")
    with ImageHost() as host:
        host.script = lambda form: (400, MODERATION)
        command("run", "prude", "--endpoint", host.url, "--benchmark", cases, "--out", dear.parent)
    score(cheap, dear, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()

    assert "cheap/painter costs no more, and their scores are too close to call" in page
    assert "It is beaten" not in page
    assert "It refused every edit." in page


def test_outputs_that_were_changed_or_added_by_hand_have_no_facts(run, score):
    outputs = run("a")
    changed = min(outputs.rglob("*.png"))
    changed.write_bytes(picture(3, seed="changed"))
    (outputs / "painter" / "images" / f"{REFUSED_CASE}.png").write_bytes(picture(3, seed="added"))
    _, answer, said = score(outputs, "--json")

    cases = answer["models"][0]["cases"]
    assert [case["id"] for case in cases if case["seconds"] is None] == [changed.stem, "0004"]
    assert not any(case["cause"] for case in cases)
    assert "does not account for 2 of the cases" in said


def test_a_damaged_record_is_remarked_on_and_makes_no_rival(run, score):
    outputs = run("a", "--seeds", "0,1")
    (outputs / "painter@seed1" / "run.json").write_text("{")
    _, answer, said = score(outputs, "--json")

    assert names(answer) == ["painter"]
    assert "is damaged or gone" in said


def test_validate_lists_refusals_and_runs(run, command, cases):
    status, answer, said = command("validate", run("a", "--seeds", "0,1"), "--benchmark", cases, "--json")

    assert status == 1
    assert "refused" in said
    assert [model["run_of"] for model in answer["models"]] == [None, "painter"]
    assert answer["models"][0]["refused"] == ["0004"]
    assert answer["ignored"] == 0
