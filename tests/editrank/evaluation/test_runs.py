"""`evaluate` with seeds, prices, refusals and several calls at once."""

import json
import random
import threading
from functools import partial
from urllib.error import HTTPError

import pytest
from PIL import Image

import editrank
from editrank.evaluation.editors.function import GivenFunction
from editrank.evaluation.generating import ModelRuns
from editrank.evaluation.making import Maker
from tests.support import rich_cases
from tests.support.editing import editor, random_editor, scoring
from tests.support.fake_judge import overall


@pytest.fixture
def evaluate(judge, toy, tmp_path):
    return partial(editrank.evaluate, benchmark=toy, judge=judge, out=tmp_path / "run", progress=False)


def by_seed(image, instruction, seed=0):
    return scoring(1 + seed, seed=instruction)


def test_the_score_of_several_seeds_is_their_mean(evaluate):
    result = evaluate(by_seed, seeds=range(3))

    assert [run.seed for run in result.runs] == [0, 1, 2]
    assert result.overall == pytest.approx((overall(1) + overall(2) + overall(3)) / 3)
    assert result.name == "run"


def test_a_function_without_a_seed_parameter_is_seeded_globally_but_not_on_threads(evaluate, caplog):
    edit = partial(random_editor, strength=5)
    first, second = evaluate(edit, seeds=[1, 2]).runs
    assert first.overall != second.overall
    assert evaluate(edit, seeds=[2], out=None).overall == second.overall

    state = random.getstate()
    runs = evaluate(editor(3), seeds=[1, 2], concurrency=2, out=None).runs
    assert [run.seed for run in runs] == [None, None]
    assert "An unseeded run is a plain repeat" in caplog.text
    assert random.getstate() == state


def test_a_seed_can_be_added_later_but_not_by_another_model(evaluate, caplog):
    first = evaluate(by_seed, seeds=[1])
    with pytest.raises(editrank.InputError, match="may not be this model's"):
        evaluate(editor(5), seeds=[2])

    assert len(evaluate(by_seed, seeds=[2, 1]).runs) == 2
    assert evaluate(by_seed).overall == first.overall
    assert "also has run@seed2" in caplog.text


def test_a_refusal_an_error_and_usage_are_told_apart(evaluate):
    asked = []

    def edit(image, instruction):
        asked.append(instruction[-4:])
        if instruction.endswith("0001"):
            raise editrank.EditRefusedError("No faces.")
        if instruction.endswith("0002"):
            return Image.new("RGB", image.size)
        if instruction.endswith("0003"):
            raise OSError("The line is down.")
        editrank.report_usage({"output": {"tokens": 400}})
        editrank.report_usage(**{"output.tokens": 100})
        return scoring(3)

    result = evaluate(edit, price=0.01, token_prices={"output.tokens": 40}, concurrency=3)
    assert [case.cause for case in result.cases[:4]] == ["", "refused", "", "error"]
    assert result.cases[2].status == "ok"  # A black picture can be the right edit.
    assert result.cases[1].note == "No faces."
    assert result.cases[1].overall == result.cases[3].overall < overall(3)
    assert result.run_facts.cost_per_edit == pytest.approx(0.03)

    asked.clear()
    assert evaluate(edit, resume=True).run_facts.share_refused == 1 / 12
    assert asked == ["0003"]


def test_a_wait_that_a_service_asks_for_is_kept_and_not_timed(evaluate, monkeypatch):
    now = [0.0]
    waits = [HTTPError("", 429, "Too Many Requests", {"Retry-After": "30"}, None)]

    def sleep(seconds):
        now[0] += seconds

    def edit(image, instruction):
        if waits:
            raise waits.pop()
        sleep(2)
        return scoring(3)

    clock = type("Clock", (), {"sleep": sleep, "time": lambda: now[0], "perf_counter": lambda: now[0]})
    monkeypatch.setattr("editrank.judges.endpoint.retrying.time", clock)
    monkeypatch.setattr("editrank.evaluation.editors.time", clock)

    assert evaluate(edit, limit=1).run_facts.median_seconds == 2
    assert now == [32]


def test_turns_stay_in_order_on_threads_and_end_at_a_refusal(tmp_path):
    benchmark = editrank.load_benchmark(rich_cases.write_rich(tmp_path / "cases")).part(["memory"], None)
    both_seeds = threading.Barrier(2, timeout=20)
    seen = []

    def edit(image, instruction, seed):
        seen.append((seed, instruction, image.getpixel((0, 0))))
        if instruction == "Add a hat.":
            both_seeds.wait()
            if seed == 2:
                raise editrank.EditRefusedError("No hats.")
        return scoring(1)

    model = ModelRuns(tmp_path, "m", Maker(benchmark, GivenFunction(edit, {}, True)), seeds=[1, 2], concurrency=4)
    with model.locked():
        model.generate(lambda *progress: None)

    assert seen[2:] == [(1, "Make it red.", (50, 0, 0))]


def test_a_folder_of_an_earlier_release_resumes_with_unknown_times(evaluate):
    folder = evaluate(editor(3), categories=["add"], price=0.5).folder
    (folder / "attempts.jsonl").unlink()
    record = json.loads((folder / "run.json").read_text())
    old_keys = ("benchmark", "digest", "settings", "errors", "model_digest", "may_be_mixed", "inputs", "format")
    (folder / "run.json").write_text(json.dumps({key: record[key] for key in old_keys}))

    result = evaluate(editor(3))
    assert [case.seconds is None for case in result.cases] == [case.case.category == "add" for case in result.cases]
    assert result.run_facts.cost_per_edit is None


def test_a_local_pipeline_is_not_called_on_several_threads(evaluate):
    pipeline = type("DiffusionPipeline", (), {})()
    with pytest.raises(editrank.RefusalError, match="must be 1 for a diffusers pipeline"):
        evaluate(lambda image, instruction: pipeline(image), concurrency=2)


@pytest.mark.parametrize(
    "arguments",
    [
        {"seeds": 3},
        {"seeds": []},
        {"seeds": "0,1"},
        {"seeds": [0.5]},
        {"seeds": [0], "settings": {"seed": 0}},
        {"concurrency": 0},
        {"price": "0.04"},
        {"token_prices": 40},
    ],
    ids=str,
)
def test_bad_arguments_are_refused_before_any_output(evaluate, tmp_path, arguments):
    with pytest.raises(editrank.InputError):
        evaluate(by_seed, **arguments)
    assert not (tmp_path / "run").exists()
