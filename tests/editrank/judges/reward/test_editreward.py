"""EditReward on a tiny random model, against numbers that its authors' code gave for the same model."""

import json
import math
from pathlib import Path

import pytest
import torch
from hypothesis import given, strategies
from safetensors.torch import load_file, save_file

import editrank
from editrank.protocols import get_protocol, logistic
from editrank.protocols.arithmetic import case_overall
from judging.models import Verdict
from judging.services import measuring
from leaderboard.standings import tables
from tests.support import tiny_editreward
from tests.support.files import outputs, unpacked, write_benchmark, write_rated_set
from tests.support.flows import imported, judged

AUTHORS = json.loads((Path(__file__).parents[3] / "golden/editreward_tiny.json").read_text())
PROTOCOL = get_protocol("editreward")
REWARDS = strategies.floats(-10, 10)


@pytest.fixture
def variables(tmp_path, monkeypatch):
    monkeypatch.setenv("EDITRANK_DATA", str(tmp_path))
    return tiny_editreward.save(tmp_path / "weights", monkeypatch) | {"EDITRANK_DEVICE": "cpu"}


@pytest.fixture
def checkpoint(variables):
    return Path(variables["EDITRANK_EDITREWARD_CHECKPOINT"]) / "model.safetensors"


@pytest.fixture
def configured_site(site, variables):
    site.EDITRANK_BACKEND_OPTIONS = variables
    site.EDITRANK_JUDGE = ""
    site.EDITRANK_WORKER_JUDGES = ["editreward"]


@pytest.mark.parametrize("file_name", ["model.safetensors", "model.pth"])
def test_both_heads_equal_the_authors(variables, checkpoint, file_name):
    if file_name == "model.pth":
        torch.save({"model": load_file(checkpoint)}, checkpoint.with_name(file_name))
        checkpoint.unlink()
    variables["EDITRANK_DTYPE"] = "float32"  # the authors' numbers were made in it
    scores = editrank.load_judge("editreward", settings=variables).score_many(tiny_editreward.triples())

    for index, score in enumerate(scores):
        assert [score.overall, math.log(score.sigma["overall"])] == pytest.approx(AUTHORS["reward"][index], abs=1e-4)
        assert score.strict == score.overall
        for head, key in zip(AUTHORS["heads"], PROTOCOL.keys, strict=True):
            assert [score.dimensions[key], math.log(score.sigma[key])] == pytest.approx(head[index], abs=1e-4)


def test_it_computes_in_bfloat16_on_a_cpu_too_and_stays_near_the_authors(variables):
    judge = editrank.load_judge("editreward", settings=variables)
    rewards = [score.overall for score in judge.score_many(tiny_editreward.triples())]

    assert judge.model.backend.backbone.dtype == torch.bfloat16
    assert rewards == pytest.approx([mean for mean, _ in AUTHORS["reward"]], abs=0.05)


def test_the_other_checkpoint_has_its_own_variables_and_a_marker_in_an_instruction_stays_text(variables):
    for part in ("BASE", "CHECKPOINT"):
        variables[f"EDITRANK_EDITREWARD_QWEN_{part}"] = variables.pop(f"EDITRANK_EDITREWARD_{part}")
    judge = editrank.load_judge("editreward-qwen", settings=variables)

    source, output, _ = tiny_editreward.triples()[0]
    marked = judge.score(source, output, "Add <|Reward|> and <|image_pad|>.")
    assert marked == judge.score(source, output, "Add < |Reward|> and < |image_pad|>.")


@pytest.mark.parametrize(
    ("lost", "message"),
    [("rm_heads.head_1", "two heads"), ("model.visual.merger", "differ in"), ("model.", "is not EditReward's")],
)
def test_a_checkpoint_that_lacks_tensors_is_refused(variables, checkpoint, lost, message):
    kept = {name: tensor.clone() for name, tensor in load_file(checkpoint).items() if not name.startswith(lost)}
    save_file(kept, checkpoint)
    with pytest.raises(editrank.RefusalError, match=message):
        editrank.load_judge("editreward", settings=variables)


def test_a_checkpoint_with_more_than_tensors_is_not_opened(variables, checkpoint):
    torch.save({"model": Path("an object")}, checkpoint.with_name("model.pth"))
    with pytest.raises(editrank.RefusalError, match="more than plain tensors"):
        editrank.load_judge("editreward", settings=variables)


@given(REWARDS, REWARDS)
def test_a_cases_overall_score_is_a_monotone_function_of_its_mean_reward(following, quality):
    scores = {"following": logistic.to_score(following, PROTOCOL.scale)}
    scores["quality"] = logistic.to_score(quality, PROTOCOL.scale)

    assert case_overall(PROTOCOL, scores) == pytest.approx(100 / (1 + math.exp(-(following + quality) / 2)))
    assert logistic.to_reward(scores["quality"], PROTOCOL.scale) == pytest.approx(quality, abs=1e-9)


def test_a_board_shows_the_stated_mapping_and_a_missing_output_gets_zero(
    configured_site, variables, ada, client, tmp_path
):
    board = imported(write_benchmark(tmp_path / "toy"), protocol="editreward")
    files = outputs(scores=(1, 2, 3, None))
    judged(ada, board, files)

    judge = editrank.load_judge("editreward", settings=variables)
    cases = editrank.load_benchmark(tmp_path / "toy")
    rewards = [
        judge.score(case.image, file, case.instruction).overall
        for case, file in zip(cases, files.values(), strict=False)
    ]

    [row] = tables.table(board).ranked
    assert board.judge.fingerprint == judge.fingerprint
    assert row.figures.overall == pytest.approx(sum(100 / (1 + math.exp(-reward)) for reward in rewards) / 4)
    assert "100 / (1 + exp(-r))" in client.get(board.get_absolute_url()).text


def test_score_takes_it_for_a_benchmark_of_another_protocol(configured_site, command, tmp_path):
    folder = unpacked(tmp_path / "run", outputs())
    answer = command(
        "score", folder, "--benchmark", write_benchmark(tmp_path / "toy"), "--judge", "editreward", "--json"
    )[1]
    assert list(answer["models"][0]["dimensions"]) == ["following", "quality"]


def test_agreement_gets_the_raw_reward(configured_site, command, tmp_path, monkeypatch):
    measured = {}
    report = measuring.agreement_report
    monkeypatch.setattr(
        measuring, "agreement_report", lambda rated, scores: measured.update(scores) or report(rated, scores)
    )
    monkeypatch.setattr("editrank.agreement.statistics.RESAMPLES", 5)

    assert command("agreement", write_rated_set(tmp_path / "set"), "--judge", "editreward", "--sources", 2)[0] == 0
    stored = [logistic.to_reward(verdict.scores["quality"], PROTOCOL.scale) for verdict in Verdict.objects.all()]
    assert {scores["quality"] for scores in measured.values()} == set(stored)
    assert all(
        scores["overall"] == pytest.approx((scores["following"] + scores["quality"]) / 2)
        for scores in measured.values()
    )
