"""`editrank score` with several models: the ranked table, the report, and a part of a benchmark."""

import csv

import pytest

from benchmarks.models import Benchmark
from tests.support.fake_judge import overall
from tests.support.files import outputs, write_benchmark, zipped
from tests.support.latex import compile_paper

CASES = [("add" if number < 8 else "remove", f"{number:04}") for number in range(12)]


@pytest.fixture
def score(command, fake, tmp_path):
    """Scores three models against a folder that was never imported. The fake judge gives a source 3."""
    folder = write_benchmark(tmp_path / "My Bench", CASES)
    files = outputs("A\u03b1_worst", [1, 2] * 5 + [1, None], CASES)
    files |= outputs("Best", [5, 4] * 6, CASES)
    files |= outputs("Close", [4, 5] * 5 + [4, 4], CASES)
    (tmp_path / "all.zip").write_bytes(zipped(files))
    return lambda *flags: command("score", tmp_path / "all.zip", "--benchmark", folder, *flags)


def test_several_models_get_one_ranked_table_with_the_unchanged_source(score):
    status, out, _ = score()
    rows = [line.split() for line in out.splitlines() if "/12" in line]

    assert status == 0
    assert [row[:3] for row in rows[:2]] == [["1", "1-2", "Best"], ["2", "1-2", "Close"]]
    assert rows[2][:3] == ["-", "(Unchanged", "source)"]
    assert rows[3][:2] == ["3", "A\u03b1_worst"]
    assert rows[3][-1] == "11/12"
    assert rows[0][4][0] == "±"
    assert not Benchmark.objects.exists()


def test_json_and_csv_keep_their_order_and_gain_the_ranking(score, tmp_path):
    answer = score("--json", "--csv", tmp_path / "scores.csv")[1]
    worst, best, _ = answer["models"]
    assert answer["benchmark"] == "my-bench"
    assert answer["version"] is None
    assert answer["ranked_by"] == "strict"
    assert worst["rank"] == 3
    assert best["rank"] == 1
    assert best["rank_worst"] == 2
    assert answer["baseline"]["rank"] is None
    assert best["intervals"]["strict"][0] < best["strict"] < best["intervals"]["strict"][1]
    assert answer["baseline"]["overall"] == overall(3)

    case = best["cases"][0]
    assert case["overall"] == overall(5)
    assert case["instruction"] == "add thing 0000"
    assert case["path"] == "outputs/Best/images/add/0000.png"

    rows = list(csv.DictReader((tmp_path / "scores.csv").open(encoding="utf-8-sig")))
    assert list(rows[0])[:5] == ["model", "category", "id", "status", "overall"]
    assert len(rows) == 36
    assert rows[12]["path"] == case["path"]
    assert float(rows[12]["model_strict"]) == best["strict"]
    assert float(rows[12]["unchanged_overall"]) == overall(3)


def test_a_part_of_the_cases_is_all_that_is_judged(score, fake):
    answer = score("--category", "remove", "--limit", 3, "--no-baseline", "--json")[1]
    assert [case["category"] for case in answer["models"][1]["cases"]] == ["remove"] * 3
    assert answer["baseline"] is None
    assert answer["limit"] == 3
    assert answer["only_categories"] == ["remove"]
    assert fake.calls == sum(case["status"] == "ok" for model in answer["models"] for case in model["cases"])
    assert "It has: add, remove" in score("--category", "sky")[2]


def test_an_estimate_counts_the_unchanged_source_too(score):
    assert score("--estimate", "--json")[1]["estimate"]["calls"] == 35 + 12


def test_the_report_holds_pictures_from_an_archive_and_the_table_compiles(score, tmp_path):
    status, table, _ = score("--report", tmp_path / "report.html", "--latex")
    page = (tmp_path / "report.html").read_text()

    assert status == 0
    assert "Unchanged source" in page
    assert "too close to call" in page
    assert page.partition("Where the models differ most")[2].count("data:image/jpeg") == 6 * 3 + 3 * 6 * 2
    assert "count with the lowest score: 1 for A" in table
    compile_paper(tmp_path, table)


def test_an_imported_benchmark_comes_before_a_folder_of_its_name(command, version, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.zip").write_bytes(zipped(outputs()))
    assert command("score", "x.zip", "--benchmark", "toy", "--json")[1]["version"] == 1
    assert command("score", "x.zip", "--benchmark", "./toy", "--json")[1]["version"] is None
