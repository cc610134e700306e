"""`editrank score` with two judges, and the reasons in its JSON and CSV."""

import csv
import json

import pytest

from editrank.judges import built_in_judges
from editrank.judges.base import Failed, JudgeKind, JudgeUnavailableError, Scored
from tests.support.fake_judge import FakeJudge
from tests.support.files import outputs, write_benchmark, zipped

CASES = [("add", f"{number:04}") for number in range(16)]
BOTH = ["--judge", "fake", "--judge", "contrary"]


@pytest.fixture
def contrary(fake, monkeypatch):
    """A judge that likes best what the fake judge likes least."""
    judge = FakeJudge()

    def reverse(request):
        score = 6 - request.outputs[0].load().getpixel((0, 0))[0] / 50
        return Scored(dict.fromkeys(request.question.keys, score))

    judge.meddle = reverse
    monkeypatch.setitem(built_in_judges(), "contrary", JudgeKind("For tests.", lambda options: judge.spec()))
    return judge


@pytest.fixture
def score(command, contrary, tmp_path):
    folder = write_benchmark(tmp_path / "bench", CASES)
    (tmp_path / "all.zip").write_bytes(zipped(outputs("High", [5, 4] * 8, CASES) | outputs("Low", [1, 2] * 8, CASES)))
    return lambda *flags: command("score", tmp_path / "all.zip", "--benchmark", folder, *flags)


def read_csv(path):
    return list(csv.DictReader(path.open(encoding="utf-8-sig", newline="")))


def test_a_lead_that_the_second_judge_reverses_is_too_close_to_call(score, tmp_path):
    alone = score("--judge", "fake")[1]
    status, out, _ = score(*BOTH, "--report", tmp_path / "report.html")
    [row] = [line.split() for line in out.splitlines() if "High" in line and "16/16" in line]

    assert status == 0
    assert "econd" not in alone
    assert "the second judge does not confirm it" in out
    assert row[:3] == ["1", "1-2", "High"]
    assert row[-4:-2] == ["*", "2"]
    assert "contrary" in (tmp_path / "report.html").read_text()


def test_the_second_judge_gets_only_its_sample_and_changes_no_score(score, contrary, tmp_path):
    alone = score("--judge", "fake", "--json")[1]
    answer = score(*BOTH, "--second-limit", 12, "--json", "--csv", tmp_path / "scores.csv")[1]
    rows = read_csv(tmp_path / "scores.csv")

    assert contrary.calls == 2 * 12
    assert [model["totals"] for model in answer["models"]] == [model["totals"] for model in alone["models"]]
    assert [model["second_rank"] for model in answer["models"]] == [2, 1]
    assert answer["second_opinion"]["scoring"]["size"] == "12 of 16 cases"
    assert [row["second_status"] for row in rows].count("ok") == 2 * 12
    assert {row["depends_on_judge"] for row in rows} == {"True"}
    assert ",second_reasons,reasons,cause," in ",".join(rows[0])


def test_a_second_judge_that_stops_is_named(score, contrary):
    def refuse(request):
        raise JudgeUnavailableError("No credit is left.")

    contrary.meddle = refuse
    status, _, errors = score(*BOTH)

    assert status == 1
    assert "The second judge, contrary, has stopped. No credit is left." in errors


def test_each_judge_has_its_own_estimate(score):
    answer = score(*BOTH, "--second-limit", 5, "--estimate", "--json")[1]
    assert answer["estimate"]["calls"] == 3 * 16
    assert answer["second_opinion"]["estimate"]["calls"] == 2 * 5
    assert "Second opinion: " in score(*BOTH, "--estimate")[1]


def test_a_table_takes_the_first_judge_and_says_so(score, command, tmp_path, caplog):
    (tmp_path / "one.json").write_text(json.dumps(score("--judge", "fake", "--json")[1]))
    (tmp_path / "two.json").write_text(json.dumps(score(*BOTH, "--json")[1]))

    assert command("table", tmp_path / "two.json")[1] == command("table", tmp_path / "one.json")[1]
    assert "only the first judge's scores" in caplog.text


def test_a_failure_of_the_second_judge_is_named(score, contrary):
    contrary.meddle = lambda request: Failed("No.", final=True) if "0003" in request.instruction else None
    status, out, error = score(*BOTH)

    assert status == 1
    assert "High has no second opinion" in out
    assert "The second judge failed on some cases, 2 in all" in error


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--judge", "fake", "--judge", "fake"], "names fake twice"),
        ([*BOTH, "--judge", "lite"], "given 3 times"),
        (["--second-limit", "4"], "is for a second judge"),
    ],
)
def test_judges_that_give_no_second_opinion_are_refused(score, flags, cause):
    status, _, error = score(*flags)
    assert status == 2
    assert cause in error


def test_reasons_are_on_each_case_and_stay_text_in_a_spreadsheet(score, fake, tmp_path):
    reply = '=1+1, "blurred"\nat the edge'
    fake.meddle = lambda request: Scored(dict.fromkeys(request.question.keys, 3.0), reply)

    for _ in ("judged", "stored"):
        answer = score("--json", "--csv", tmp_path / "new/scores.csv")[1]
        assert answer["models"][0]["cases"][0]["reasons"] == {"": reply}
        assert read_csv(tmp_path / "new/scores.csv")[0]["reasons"] == f"'{reply}"
