import pytest
import torch

from editrank.judges import built_in_judges
from editrank.judges.base import JudgeUnavailableError, Options
from editrank.judges.vlm.devices import Device, choose_device
from tests.support.gpus import pretend_gpu
from tests.support.requests import quiet


def test_a_large_judge_refuses_an_old_driver_before_it_downloads_anything(monkeypatch, tmp_path):
    pretend_gpu(monkeypatch, tmp_path, driver="550.54.15", usable=False)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: pytest.fail("It began to download."))
    with pytest.raises(JudgeUnavailableError, match=r"driver 550\.54\.15 is too old.*Install driver 580 or newer"):
        built_in_judges()["qwen3-vl-4b"].make(Options({}, tmp_path)).load(quiet)


@pytest.mark.parametrize(("cuda", "cause"), [(None, "built without CUDA"), ("13.0", "torch finds none")])
def test_any_other_gpu_that_torch_cannot_use_is_refused_too(monkeypatch, tmp_path, cuda, cause):
    pretend_gpu(monkeypatch, tmp_path, usable=False)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    with pytest.raises(JudgeUnavailableError, match=cause):
        choose_device(needs_gpu=True)


def test_the_cpu_is_never_taken_without_a_word(monkeypatch, tmp_path, caplog):
    pretend_gpu(monkeypatch, tmp_path, driver="550.1", usable=False)
    assert choose_device() == Device("cpu", torch.float32)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert choose_device(needs_gpu=True, dtype="bfloat16") == Device("cpu", torch.bfloat16)
    assert caplog.text.count("runs on the CPU") == 2


@pytest.mark.parametrize(("bf16", "dtype"), [(True, torch.bfloat16), (False, torch.float16)])
def test_work_that_names_no_type_gets_the_one_that_suits_the_card(monkeypatch, tmp_path, bf16, dtype):
    pretend_gpu(monkeypatch, tmp_path, bf16=bf16)
    assert choose_device(needs_gpu=True) == Device("cuda", dtype)
