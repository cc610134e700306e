"""What a diffusers pipeline is given, and what is made of its answer. The large ones are checked without weights."""

import inspect
from types import SimpleNamespace

import diffusers
import pytest
import torch
from diffusers.pipelines.qwenimage.pipeline_qwenimage_edit_plus import calculate_dimensions
from hypothesis import given, strategies
from PIL import Image

from editrank.evaluation.editors import EditorUnavailableError, NoOutputError
from editrank.evaluation.editors import pipeline as editors
from editrank.evaluation.generating import ModelRuns
from editrank.evaluation.making import Maker
from tests.support.files import noise
from tests.support.tiny_pipeline import save_instruct_pix2pix

SIDES = strategies.integers(200, 8000)
GB = 10**9


def arguments_of(name, size=(1500, 1000), **settings):
    pipeline = object.__new__(getattr(diffusers, name))
    vars(pipeline).update(default_sample_size=96, vae_scale_factor=8)
    return editors.arguments_for(pipeline, Image.new("1", size), settings)


@pytest.mark.parametrize(
    "name",
    [
        "FluxKontextPipeline",
        "FluxKontextInpaintPipeline",
        "FluxFillPipeline",
        "QwenImageEditPipeline",
        "StableDiffusionXLInstructPix2PixPipeline",
        *editors._WITH_REFERENCES,
    ],
)
def test_the_large_pipelines_take_the_arguments_that_they_are_given(name):
    parameters = inspect.signature(getattr(diffusers, name).__call__).parameters
    assert {"prompt", "generator", *arguments_of(name, width=64, height=64)} <= set(parameters)


@pytest.mark.parametrize(
    ("size", "scaled"),
    [((1024, 1024), (512, 512)), ((1024, 768), (512, 384)), ((5000, 7500), (384, 576)), ((256, 256), (512, 512))],
)
def test_instruct_pix2pix_gets_its_source_at_its_authors_size(size, scaled):
    assert arguments_of("StableDiffusionInstructPix2PixPipeline", size)["image"].size == scaled


@given(SIDES, SIDES)
def test_instruct_pix2pix_keeps_the_sources_shape(width, height):
    scaled = editors.instruct_pix2pix_size((width, height), 512)
    assert scaled[0] / scaled[1] == pytest.approx(width / height, rel=0.01)
    assert min(scaled) <= 512 <= max(scaled)


@pytest.mark.parametrize("size", [(1500, 1000), (720, 1280), (512, 512)])
def test_qwen_image_edit_plus_gets_the_size_that_it_would_choose_for_the_source_alone(size):
    arguments = arguments_of("QwenImageEditPlusPipeline", size)
    assert (arguments["width"], arguments["height"]) == calculate_dimensions(1024**2, size[0] / size[1])


def test_kontext_is_told_what_makes_its_settings_count():
    arguments = arguments_of("FluxKontextPipeline", width=512, height=256, true_cfg_scale=2)
    assert arguments["max_area"] == 512 * 256
    assert arguments["negative_prompt"] == " "


@pytest.mark.parametrize(
    ("part_gigabytes", "free_gigabytes", "offload"),
    [((2, 1), 8, "none"), ((24, 10), 80, "none"), ((24, 10), 32, "model"), ((24, 10), 25, "sequential")],
)
def test_the_fastest_offloading_that_fits_is_chosen(part_gigabytes, free_gigabytes, offload, monkeypatch):
    parts = [torch.nn.Linear(GB // 4, size, bias=False, device="meta") for size in part_gigabytes]
    calls = []
    pipeline = SimpleNamespace(
        components=dict(enumerate([*parts, None])),
        to=lambda device: calls.append(("none", device)),
        enable_model_cpu_offload=lambda device: calls.append(("model", device)),
        enable_sequential_cpu_offload=lambda device: calls.append(("sequential", device)),
    )
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_gigabytes * GB, 0))

    assert editors.place(pipeline, "cuda:1", "") == offload
    assert calls == [(offload, "cuda:1")]


def run_out_of_memory(*arguments, **keywords):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


def test_weights_that_do_not_fit_get_a_plain_message():
    with pytest.raises(EditorUnavailableError, match=r"ran out of memory\. Run this again with --offload model"):
        editors.place(SimpleNamespace(to=run_out_of_memory), "cuda", "none")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = save_instruct_pix2pix(tmp_path_factory.mktemp("TinyPix"))
    return editors.PipelineEditor(str(folder), 0, {"num_inference_steps": 1, "resolution": 64}, "cpu")


def test_a_case_that_does_not_fit_gets_a_plain_message(tiny, monkeypatch):
    monkeypatch.setattr(diffusers.UNet2DConditionModel, "forward", run_out_of_memory)
    with pytest.raises(NoOutputError, match="ran out of memory") as raised:
        tiny.load().edit(noise(), "Do.")
    assert raised.value.__cause__ is None


def test_an_output_of_another_shape_than_its_source_is_mentioned(tiny, monkeypatch, caplog):
    monkeypatch.setattr(editors, "instruct_pix2pix_size", lambda size, resolution: (32, 32))
    tiny.load().edit(noise(), "Do.")
    assert "made 32 x 32 pixels from 48 x 32" in caplog.text


def generate(out, benchmark, editor):
    model = ModelRuns(out, "tiny", Maker(benchmark, editor))
    with model.locked():
        [run] = model.generate(lambda *progress: None)
    return run


def test_the_safety_checkers_black_picture_is_a_refusal(tiny, toy, tmp_path, monkeypatch):
    flags = iter([True, False])
    monkeypatch.setattr(
        diffusers.StableDiffusionInstructPix2PixPipeline,
        "run_safety_checker",
        lambda pipeline, image, device, dtype: (image, [next(flags)]),
    )
    run = generate(tmp_path, toy.sample(2), tiny)

    [facts] = [run.facts(case) for case in run.benchmark if not run.is_made(case)]
    assert facts.cause == "refused"
    assert "safety checker" in facts.note


def test_a_pipeline_whose_files_are_unchanged_resumes_without_being_loaded(tiny, toy, tmp_path, monkeypatch):
    generate(tmp_path, toy.sample(1), tiny)
    monkeypatch.delattr(editors.PipelineEditor, "load")

    run = generate(tmp_path, toy.sample(1), tiny)
    assert all(map(run.is_made, run.benchmark))
