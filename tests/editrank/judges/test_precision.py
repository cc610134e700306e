import pytest
import torch

from editrank import judges
from editrank.judges.base import JudgeUnavailableError, Options
from editrank.judges.precision import exact_arithmetic
from editrank.judges.vlm.devices import choose_device
from editrank.judges.vlm.features import Features
from tests.support.gpus import pretend_gpu
from tests.support.requests import quiet, request

PINNED_WEIGHTS = ("UNIEDITBENCH_ADAPTERS", "EDITSCORE_4B_ADAPTER", "EDITREWARD_BASE", "EDITREWARD_CHECKPOINT")
USUAL_DTYPES = {
    "smolvlm": "float32",
    "qwen3-vl-4b": "bfloat16",
    "unieditbench-4b": "bfloat16",
    "editscore": "bfloat16",
    "editreward": "bfloat16",
}


@pytest.fixture
def spec(tmp_path):
    def make(name, **values):
        pinned = {f"EDITRANK_{weights}": "some/repo@" + "a" * 40 for weights in PINNED_WEIGHTS}
        return judges.built_in_judges()[name].make(Options(pinned | values, tmp_path))

    return make


@pytest.fixture
def training_loop():
    """Switches on the shortcuts that trainers use."""
    torch.set_float32_matmul_precision("medium")
    with torch.autocast("cpu"):
        yield
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize(("name", "usual"), USUAL_DTYPES.items())
def test_each_precision_has_one_fingerprint(spec, name, usual):
    protocol = judges.usual_protocol(judges.built_in_judges()[name])
    by_dtype = {
        dtype: judges.fingerprint(name, spec(name, EDITRANK_DTYPE=dtype), protocol)
        for dtype in ("float32", "bfloat16", "float16")
    }
    assert len(set(by_dtype.values())) == 3
    assert judges.fingerprint(name, spec(name), protocol) == by_dtype[usual]


@pytest.mark.parametrize(("name", "usual"), USUAL_DTYPES.items())
def test_a_gpu_and_a_cpu_compute_in_the_same_precision(spec, monkeypatch, tmp_path, name, usual):
    pretend_gpu(monkeypatch, tmp_path)
    for device in ("", "cpu"):
        assert choose_device(dtype=spec(name).dtype, name=device).dtype == getattr(torch, usual)


@pytest.mark.parametrize("name", ["qwen3-vl-4b", "editreward"])
def test_a_card_without_bfloat16_is_refused_and_the_setting_is_named(spec, monkeypatch, tmp_path, name):
    pretend_gpu(monkeypatch, tmp_path, bf16=False)
    with pytest.raises(JudgeUnavailableError, match="Set EDITRANK_DTYPE=float16"):
        spec(name).load(quiet)


def test_shortcuts_stay_off_until_the_last_judge_is_done_and_then_come_back(training_loop):
    with exact_arithmetic():
        with exact_arithmetic():
            pass
        assert not torch.backends.cuda.matmul.allow_tf32
        assert torch.backends.cudnn.conv.fp32_precision == "ieee"

    assert torch.get_float32_matmul_precision() == "medium"
    assert torch.backends.cuda.matmul.allow_tf32
    assert torch.backends.cudnn.conv.fp32_precision == "tf32"


def test_a_training_loops_shortcuts_do_not_reach_the_model(spec, tiny_base, training_loop, monkeypatch):
    seen = set()
    see = Features.see

    def watched_see(features, inputs):
        seen.add((torch.backends.mkldnn.matmul.fp32_precision, torch.is_autocast_enabled("cpu")))
        return see(features, inputs)

    monkeypatch.setattr(Features, "see", watched_see)
    spec("qwen3-vl-4b", EDITRANK_UNIEDITBENCH_4B_BASE=str(tiny_base)).load(quiet).judge([request()])
    assert seen == {("ieee", False)}
