"""Lower precisions, on a tiny random Qwen3-VL. bitsandbytes runs its CPU kernels here, and not those for a GPU."""

import platform

import pytest
import torch

import editrank
from editrank.judges.vlm.devices import choose_device
from editrank.judges.vlm.features import Features
from editrank.judges.vlm.loading import Int8Linear, load_model, quantise
from tests.support.files import noise, write_rated_set
from tests.support.tiny_qwen import new_adapter

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
QUANTISATIONS = ["bnb-8bit", "bnb-4bit", *(["int8"] if IS_X86 else [])]
EDITS = [(noise(number), noise(10 + number), f"Add {number} cats.") for number in range(3)]


@pytest.fixture
def load(tiny_base, tmp_path, monkeypatch):
    monkeypatch.setenv("EDITRANK_DATA", str(tmp_path))

    def load(quantisation="none", **more):
        variables = {"EDITRANK_UNIEDITBENCH_4B_BASE": tiny_base, "EDITRANK_QUANTISATION": quantisation}
        return editrank.load_judge("qwen3-vl-4b", device="cpu", settings=variables | more)

    return load


@pytest.mark.parametrize("quantisation", QUANTISATIONS)
def test_scores_move_a_little_under_a_fingerprint_of_their_own_and_not_with_their_batch(load, quantisation):
    plain, quantised = load(), load(quantisation)
    plain_scores = [score.overall for score in plain.score_many(EDITS)]
    scores = [score.overall for score in quantised.score_many(EDITS)]

    assert quantised.fingerprint != plain.fingerprint
    assert scores != plain_scores
    assert scores == pytest.approx(plain_scores, abs=0.5)
    assert quantised.score(*EDITS[1]).overall == pytest.approx(scores[1], abs=0.02)


@pytest.mark.parametrize("quantisation", QUANTISATIONS)
def test_an_adapter_stays_apart_from_quantised_weights(tiny_base, tmp_path, quantisation):
    new_adapter(tiny_base, random=True).save_pretrained(tmp_path, save_embedding_layers=False)
    model, _ = load_model(tiny_base, tmp_path, choose_device(name="cpu"), quantisation=quantisation)

    tower_layer = model.model.visual.blocks[0].attn.qkv
    language_layer = model.model.language_model.layers[0].mlp.up_proj
    assert isinstance(tower_layer.base_layer, Int8Linear) == (quantisation == "int8")
    assert language_layer.base_layer.weight.is_floating_point() == (quantisation == "int8")
    assert all(layer.lora_B["default"].weight.is_floating_point() for layer in (tower_layer, language_layer))


@pytest.mark.skipif(not IS_X86, reason="The int8 kernels are for x86.")
def test_int8_is_close_and_one_huge_token_does_not_disturb_the_others():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(96, 64))
    rows = torch.randn(9, 96)
    rows[0] *= 1000
    exact = model(rows)

    quantise(model)
    assert ((model(rows) - exact).norm(dim=1) / exact.norm(dim=1)).max() < 0.03
    assert torch.allclose(model(rows)[1:], model(rows[1:]), atol=1e-5)


def test_what_cannot_be_given_is_refused(load, monkeypatch):
    with pytest.raises(editrank.RefusalError, match="int8 is for an x86 CPU in float32"):
        load("int8", EDITRANK_DTYPE="bfloat16")

    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(editrank.RefusalError, match="needs bitsandbytes"):
        load("bnb-4bit")


def test_check_judge_shows_how_far_a_precision_moves_the_scores(command, site, tiny_base, tmp_path):
    flags = (
        "qwen3-vl-4b",
        "--set",
        write_rated_set(tmp_path / "set"),
        "--cases",
        2,
        "--compare",
        4,
        "--precision",
        "--json",
    )
    site.EDITRANK_BACKEND_OPTIONS = {"EDITRANK_UNIEDITBENCH_4B_BASE": str(tiny_base), "EDITRANK_DEVICE": "cpu"}
    assert "runs in its usual precision" in command("check_judge", *flags)[1]["error"]

    site.EDITRANK_BACKEND_OPTIONS |= {"EDITRANK_QUANTISATION": "bnb-4bit"}
    shift = command("check_judge", *flags)[1]["precision"]
    assert shift["precision"] == "bnb-4bit"
    assert shift["compared"] == 4
    assert 0 < shift["mean_difference"] < shift["largest_difference"]


def test_sources_on_disk_are_not_encoded_again_and_serve_only_their_own_precision(load, monkeypatch):
    seen = []
    see = Features.see
    monkeypatch.setattr(Features, "see", lambda features, inputs: seen.append(1) or see(features, inputs))

    first = load().score_many(EDITS)
    assert len(seen) == 6

    assert load().score_many(EDITS) == first
    assert len(seen) == 6 + 3

    load(EDITRANK_DTYPE="float32").score_many(EDITS)
    assert len(seen) == 6 + 3 + 6
