"""`editrank score --against`, and results that are saved and loaded."""

import json

import pytest

import editrank
from tests.support.files import outputs, write_benchmark, zipped

CASES = [("add" if number < 10 else "remove", f"{number:04}") for number in range(20)]
SCORES = {"main": [5, 4] * 10, "same": [4, 5] * 10, "broken": [5, 4] * 5 + [2, 1] * 4 + [1, None]}


@pytest.fixture
def bench(fake, tmp_path):
    for name, scores in SCORES.items():
        (tmp_path / f"{name}.zip").write_bytes(zipped(outputs(name, scores, CASES)))
    return write_benchmark(tmp_path / "bench", CASES)


@pytest.fixture
def score(command, bench, tmp_path):
    def run(models, *flags):
        paths = [tmp_path / f"{name}.zip" for name in models.split()]
        return command("score", *paths, "--benchmark", bench, *flags)

    return run


def test_a_worse_model_fails_only_when_that_is_asked_for(score):
    status, out, _ = score("main same broken", "--against", "main")
    assert status == 0
    assert "same passes." in out
    assert "Worse in remove (10 cases)" in out
    assert "remove/0012: 0.90 against 3.75" in out

    status, answer, err = score("main same broken", "--against", "main", "--fail-if-worse", "--json")
    assert status == 1
    assert answer["gate"]["verdict"] == "worse"
    assert {model["name"]: model["verdict"] for model in answer["gate"]["models"]} == {
        "same": "passed",
        "broken": "worse",
    }
    *_, remove = answer["gate"]["models"][1]["checks"]
    assert {case["id"]: case["status"] for case in remove["lost_cases"]}["0019"] == "missing"
    assert "Worse than main: broken." in err


def test_a_saved_result_stands_in_for_the_outputs(score, tmp_path):
    saved = tmp_path / "both.json"
    direct = score("main broken", "--against", "main", "--json")[1]
    saved.write_text(json.dumps(direct, indent=2), encoding="utf-16")  # as PowerShell's > writes it

    assert score("broken", "--against", f"{saved}:main", "--json")[1]["gate"] == direct["gate"]
    assert score("same", "--against", f"{saved}:main", "--fail-if-worse")[0] == 0
    assert "holds several results" in score("same", "--against", saved)[2]
    assert "different cases" in score("same", "--against", f"{saved}:main", "--limit", "12")[2]


@pytest.mark.parametrize(("models", "words"), [("same broken", "The models are: "), ("main", "nothing to compare")])
def test_a_gate_that_cannot_run_is_an_error_and_no_verdict(score, models, words):
    status, answer, _ = score(models, "--against", "main", "--fail-if-worse", "--json")

    assert status == 1
    assert words in answer["error"]
    assert "gate" not in answer


def test_too_few_cases_fail_as_undecided(score):
    status, answer, _ = score("main same", "--against", "main", "--fail-if-worse", "--limit", "4", "--json")

    assert status == 1
    assert answer["gate"]["verdict"] == "undecided"


@pytest.mark.parametrize("flags", [["--fail-if-worse"], ["--margin", "0"], ["--against", ""]])
def test_the_flags_need_a_reference(score, flags):
    assert score("main same", *flags)[0] == 2


def test_the_library_scores_and_saves_as_the_command_does(score, bench, tmp_path):
    printed = score("main broken", "--json", "--no-baseline")[1]
    results = editrank.score_outputs([tmp_path / "main.zip", tmp_path / "broken.zip"], bench, printed["judge"])
    saved = json.loads(editrank.save_results(tmp_path / "saved.json", *results).read_text())

    assert saved["models"] == printed["models"]
    assert saved["definition"] == printed["definition"]
    assert results[0].save_report(tmp_path / "report.html").exists()
