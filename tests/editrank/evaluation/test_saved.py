"""Saving and loading results, and scoring outputs that exist."""

import json

import pytest

import editrank
from tests.support.editing import editor, fails_on_removing


@pytest.fixture
def result(judge, toy, tmp_path):
    return editrank.evaluate(fails_on_removing, toy, judge, out=tmp_path / "run", limit=10, price=0.04)


@pytest.fixture
def saved(result, tmp_path):
    return editrank.save_results(tmp_path / "saved.json", result)


def test_a_loaded_result_is_the_same_and_saves_the_same(result, saved, tmp_path):
    loaded = editrank.load_result(saved)

    assert repr(loaded) == repr(result)
    assert loaded.rows() == result.rows()
    assert loaded.intervals == result.intervals
    assert loaded.run_facts == result.run_facts
    assert loaded.compare(result).overall.margin == 0
    assert editrank.save_results(tmp_path / "again.json", loaded).read_text() == saved.read_text()


def test_seeds_stay_one_model(judge, toy, tmp_path):
    runs = [editrank.evaluate(editor(lambda number, step=step: 1 + number % step), toy, judge) for step in (2, 5)]
    joined = editrank.join_runs(runs, "both")
    loaded = editrank.load_result(editrank.save_results(tmp_path / "both.json", joined))

    assert [run.values for run in loaded.runs] == [run.values for run in runs]
    assert loaded.intervals == joined.intervals
    with pytest.raises(editrank.InputError, match="no pictures"):
        loaded.save_report(tmp_path / "report.html")


def test_what_needs_the_pictures_is_refused(saved, tmp_path):
    loaded = editrank.load_result(saved)

    for use in (
        lambda: loaded.save_report(tmp_path / "r.html"),
        lambda: loaded.failure_modes,
        loaded.benchmark[0].find_source,
    ):
        with pytest.raises(editrank.InputError, match="no pictures"):
            use()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda printed: printed.pop("definition"), "from an earlier release"),
        (lambda printed: printed["models"][0]["cases"][0].update(scores={}), "do not fit"),
        (lambda printed: printed["models"][0]["cases"][0].update(id="other"), "none of its cases"),
        (lambda printed: printed["models"][0]["cases"][0].pop("status"), "damaged at models.0.cases.0.status"),
    ],
)
def test_a_damaged_file_is_named(saved, damage, words):
    printed = json.loads(saved.read_text())
    damage(printed)
    saved.write_text(json.dumps(printed))

    with pytest.raises(editrank.InputError, match=f"saved.json .*{words}"):
        editrank.load_result(saved)


def test_a_run_folder_is_scored_again_without_a_call(result, judge, backend, toy, tmp_path):
    calls = backend.calls
    [again] = editrank.score_outputs(tmp_path / "run", toy, judge, limit=10)

    assert backend.calls == calls
    assert again.intervals == result.intervals
    assert again.run_facts == result.run_facts
