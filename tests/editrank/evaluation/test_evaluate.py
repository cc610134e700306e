import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies

import editrank
from editrank.judges import built_in_judges
from editrank.judges.base import Failed
from tests.support import downloads
from tests.support.clips import numbered, video
from tests.support.editing import editor, fails_on_removing, scoring
from tests.support.fake_judge import overall
from tests.support.files import write_benchmark


def test_it_saves_the_upload_layout_and_adds_the_scores_up(judge, toy, tmp_path):
    result = editrank.evaluate(editor(lambda number: 5 if number < 8 else 1), toy, judge, out=tmp_path / "step-2000")

    assert result.overall == pytest.approx((8 * overall(5) + 4 * overall(1)) / 12)
    assert result.strict == pytest.approx((8 * overall(5) + 4 * overall(1) / 5) / 12)
    assert result.categories == {"add": overall(5), "remove": overall(1), "light": overall(1)}
    assert result.by_category("strict")["light"] == pytest.approx(overall(1) / 5)
    assert result.dimensions["naturalness"] == pytest.approx(4 * 4 / 12)
    assert (tmp_path / "step-2000/outputs/step-2000/images/light/0011.png").is_file()
    assert repr(result) == "<Result of step-2000 on toy (12 cases): overall 3.08, strict 2.62 by fake>"

    frame = result.to_pandas()
    assert frame.groupby("category")["overall"].mean().to_dict() == result.categories
    assert not (tmp_path / "no-data").exists()


def test_it_resumes_after_an_interruption_and_judges_nothing_twice(judge, backend, toy, tmp_path):
    edited = []

    def interrupted(image, instruction):
        edited.append(instruction)
        if len(edited) == 5:
            raise KeyboardInterrupt
        return scoring(3, seed=instruction)

    with pytest.raises(KeyboardInterrupt):
        editrank.evaluate(interrupted, toy, judge, out=tmp_path / "run")
    first = editrank.evaluate(interrupted, toy, judge, out=tmp_path / "run")

    with (first.folder / ".scores.jsonl").open("a") as scores:
        scores.write('\n["cut off')
    again = editrank.evaluate(interrupted, toy, judge, out=tmp_path / "run", resume=True)
    assert len(edited) == 12 + 1 + 1  # The interrupted case is edited twice, and so is one that checks the model.
    assert backend.calls == 12
    assert again.overall == first.overall


def test_a_case_on_which_the_model_raises_gets_the_floor_and_is_tried_again(judge, toy, tmp_path):
    result = editrank.evaluate(fails_on_removing, toy, judge, out=tmp_path / "run")
    assert [(one.status, one.overall, one.note) for one in result.lacking] == [
        ("missing", 0, "RuntimeError: out of memory")
    ] * 3

    assert editrank.evaluate(lambda image, text: image, toy, judge, out=tmp_path / "run").lacking == []
    assert json.loads((result.folder / "run.json").read_text())["errors"] == {}


def test_a_model_that_never_works_is_an_error_and_no_score(judge, toy):
    with pytest.raises(editrank.RefusalError, match=r"failed on every case.*What the model returned holds floats"):
        editrank.evaluate(lambda image, instruction: np.array(image) * 1.0, toy, judge)


def test_a_failure_of_the_judge_leaves_no_total_and_is_not_kept(judge, backend, toy, tmp_path):
    backend.meddle = lambda request: Failed("No reply.") if request.instruction.endswith("3") else None
    result = editrank.evaluate(editor(3), toy, judge, out=tmp_path / "run")
    assert result.overall is None
    assert result.strict is None
    assert result.dimensions == {}
    assert result.categories == {}
    assert [(one.case.id, one.overall) for one in result.failures] == [("0003", None)]
    assert "No total" in result.save_report(tmp_path / "report.html").read_text()

    backend.meddle = lambda request: None
    assert editrank.evaluate(editor(3), toy, judge, out=tmp_path / "run").overall == overall(3)


def test_a_damaged_source_is_the_benchmarks_fault(judge, toy, tmp_path):
    (tmp_path / "toy/source/add-0002.png").write_text("text")
    with pytest.raises(editrank.InputError, match=r"line 3: source/add-0002.png is not a PNG"):
        editrank.evaluate(editor(3), toy, judge)


def test_two_runs_are_never_mixed_in_one_folder(judge, toy, tmp_path):
    out = tmp_path / "run"
    editrank.evaluate(editor(1), toy, judge, out=out, settings={"seed": 1})

    with pytest.raises(editrank.InputError, match=r"other settings \(seed=1\)"):
        editrank.evaluate(editor(5), toy, judge, out=out, settings={"seed": 2})
    with pytest.raises(editrank.InputError, match="outputs for other cases, of toy"):
        editrank.evaluate(editor(5), write_benchmark(tmp_path / "other"), judge, out=out)
    assert editrank.evaluate(editor(5), toy, judge, out=out, overwrite=True).overall == overall(5)


def test_a_sample_covers_the_categories_in_proportion(toy):
    @given(strategies.integers(1, 20))
    def check(limit):
        sample = toy.sample(limit)
        counts = Counter(case.category for case in sample)
        assert len(sample) == min(limit, 12)
        assert len(counts) == min(limit, 3)
        assert set(sample) <= set(toy.sample(limit + 1))
        assert all(abs(counts[key] - len(sample) * size / 12) < 1.5 for key, size in (("add", 8), ("remove", 3)))

    check()
    assert [case.id for case in toy.select("Light")] == ["0011"]
    with pytest.raises(editrank.InputError, match=r"no category 'sky'\. It has: add, remove, light"):
        toy.select("sky")


def test_results_are_compared_case_by_case(judge, backend, toy):
    good = editrank.evaluate(editor(lambda number: 3 + number % 3), toy, judge, name="Good")
    worse = editrank.evaluate(editor(lambda number: 2 + number % 3), toy, judge, name="Worse")

    comparison = good.compare(worse)
    assert comparison.verdict == "better"
    assert comparison.wins == 12
    assert comparison.losses == 0
    assert comparison.overall.value == pytest.approx(0.5)
    assert str(worse.compare(good)).startswith("Worse is clearly behind Good")
    assert good.compare(good).verdict == "unclear"

    with pytest.raises(editrank.InputError, match="different cases"):
        good.compare(editrank.evaluate(editor(1), toy, judge, limit=6))
    backend.revision = 2
    with pytest.raises(editrank.InputError, match="different judges"):
        good.compare(editrank.evaluate(editor(1), toy, "fake"))


def test_a_report_is_one_file_in_which_names_stay_text(judge, toy, tmp_path):
    good = editrank.evaluate(editor(lambda number: 3 + number % 3), toy, judge, name="<script>x")
    patchy = editrank.evaluate(fails_on_removing, toy, judge, name="Patchy")
    page = good.save_report(tmp_path / "deep/report.html", patchy).read_text()

    assert "<script" not in page
    assert {address[:23] for address in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image/jpeg;base64,"}
    for text in ("Differences from &lt;script&gt;x", "Where the models differ most", "Worst", "out of memory"):
        assert text in page


def test_a_judge_takes_the_benchmarks_protocol_and_language(judge, backend, tmp_path):
    benchmark = editrank.load_benchmark(downloads.gedit(tmp_path / "gedit"), language="zh")
    result = editrank.evaluate(lambda image, instruction: scoring(4), benchmark, judge)

    assert list(result.dimensions) == ["sc", "pq"]
    assert benchmark.headline == "overall"
    assert backend.loads == 1
    assert "/cn/" in result.cases[0].path

    told = editrank.load_judge("fake", "unieditbench-image")
    assert "naturalness" in editrank.evaluate(lambda image, instruction: scoring(4), benchmark, told).dimensions


def test_a_case_with_two_routes_is_edited_once_for_each(judge, tmp_path):
    benchmark = editrank.load_benchmark(downloads.ineditbench(tmp_path / "inedit"))
    instructions = []
    result = editrank.evaluate(lambda image, text: instructions.append(text) or scoring(5), benchmark, judge)

    [pair] = [case for case in benchmark if len(case.slots) == 2]
    assert {pair.fields["instruction_a"], pair.fields["instruction_b"]} < set(instructions)
    assert result.overall == 100


def test_a_video_model_gets_a_path_and_returns_one(judge, tmp_path):
    benchmark = editrank.load_benchmark(downloads.unieditbench(tmp_path / "both"), protocol="unieditbench-video")
    result = editrank.evaluate(lambda path, instruction: path, benchmark, judge)
    assert [one.status for one in result.cases] == ["ok"] * len(benchmark)
    assert result.cases[0].path.endswith(".mp4")

    video_judge = editrank.load_judge("fake", "unieditbench-video")
    assert len(video_judge.score(video(numbered()), video(numbered()), "Do.").dimensions) == 5


def test_a_name_that_means_another_judge_under_each_protocol_follows_the_benchmark(backend, tmp_path, monkeypatch):
    alias = replace(built_in_judges()["fake"], stands_for={"unieditbench-image": "no-such-judge"})
    monkeypatch.setitem(built_in_judges(), "alias", alias)
    result = editrank.evaluate(lambda image, instruction: image, downloads.gedit(tmp_path / "gedit"), "alias")
    assert result.judge.name == "alias"
    assert result.protocol.key == "gedit"


def test_outputs_get_the_same_permissions_as_any_new_file(judge, toy, tmp_path):
    result = editrank.evaluate(editor(3), toy, judge, limit=1)
    (tmp_path / "plain").touch()
    assert Path(result.cases[0].path).stat().st_mode == (tmp_path / "plain").stat().st_mode


def with_columns(folder, columns_by_id):
    """Write the four usual cases, and give those with these ids further columns."""
    table = write_benchmark(folder) / "cases.jsonl"
    rows = [json.loads(line) for line in table.read_text().splitlines()]
    table.write_text("".join(json.dumps(row | columns_by_id.get(row["id"], {})) + "\n" for row in rows))
    return folder


def test_hidden_cases_get_outputs_but_count_in_no_total(judge, backend, tmp_path, caplog):
    benchmark = editrank.load_benchmark(with_columns(tmp_path / "toy", {"0002": {"hidden": True}}))
    result = editrank.evaluate(editor(lambda number: 0 if number == 2 else 4), benchmark, judge)

    assert result.overall == overall(4)
    assert backend.calls == 3
    assert (result.folder / "images/add/0002.png").is_file()
    assert result.benchmark.is_whole
    assert "(3 cases, without 1 hidden)" in repr(result)
    assert "1 of toy's cases are hidden" in caplog.text
    assert [case.id for case in benchmark.sample(3)] == ["0001", "0003", "0004"]


PROTOCOL = """
name: Typo
scale: {low: 0, high: 5}
dimensions:
  - {key: instruction, asks: Was it done?}
  - {key: shadows, asks: Do the shadows fit?, categories: [lighting]}
"""


def test_a_typo_in_the_protocol_is_reported_as_by_an_import(tmp_path, caplog):
    folder = write_benchmark(tmp_path / "toy")
    (folder / "protocol.yaml").write_text(PROTOCOL)
    editrank.load_benchmark(folder)
    assert "names the category 'lighting', which no case has" in caplog.text


def test_a_dimension_called_instruction_does_not_replace_the_text(judge, tmp_path):
    folder = write_benchmark(tmp_path / "toy")
    (folder / "protocol.yaml").write_text(PROTOCOL)
    row = editrank.evaluate(editor(3), folder, judge).rows()[0]

    assert row["instruction"] == 3
    assert row["case_instruction"] == "add thing 0001"


@pytest.mark.parametrize("source", [{"source": "starter"}, {"source": "toy", "site": "http://127.0.0.1:1"}])
@pytest.mark.parametrize("option", [{"columns": {"instruction": "prompt"}}, {"split": "dev"}, {"encoding": "gbk"}])
def test_a_tables_options_are_refused_where_no_table_is_read(source, option):
    with pytest.raises(editrank.InputError, match="is for a table of cases"):
        editrank.load_benchmark(**source, **option)


def test_a_judge_that_cannot_see_references_is_refused_before_the_model_runs(backend, tmp_path):
    folder = with_columns(tmp_path / "toy", {"0002": {"references": ["source/add-0001.png"]}})
    judge = editrank.load_judge("fake", "unieditbench-image")
    judge.sees_pictures = False

    with pytest.raises(editrank.InputError, match="cannot see reference pictures"):
        editrank.evaluate(lambda image, instruction, references=(): image, folder, judge, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
