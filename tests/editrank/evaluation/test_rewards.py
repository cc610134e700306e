import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import editrank
from editrank.evaluation.judge import Score
from editrank.judges.base import Failed, Scored
from editrank.protocols import all_protocols
from editrank.protocols.arithmetic import metric_values
from tests.support.editing import scoring
from tests.support.fake_judge import overall
from tests.support.files import noise
from tests.support.judge_server import served
from tests.support.masks import EDITED, PHOTO, REST_KEPT, RUNS, painted, turned
from tests.support.scores import details_in

#: A batch as both trainers make it: floats from 0 to 1, with the channels before the sides.
IMAGES = torch.from_numpy(np.stack([scoring(5), scoring(1)])).permute(0, 3, 1, 2) / 255
PROMPTS = ["Add a hat.", "Add a cat."]
SOURCES = [noise(1), noise(2)]
MANUAL = Path(__file__).parents[3] / "docs/researchers/rewards.md"
STRICT = pytest.approx([overall(5) / 5, overall(1) / 25])


def test_it_stands_in_for_a_trainers_reward_fn(judge):
    rewards, metadata = editrank.reward_function(judge)(IMAGES, PROMPTS, [{}, {}], SOURCES, only_strict=True)
    assert rewards["avg"] == STRICT
    assert metadata == {}
    assert rewards["overall"] == [overall(5) / 5, overall(1) / 5]
    assert all(torch.as_tensor(values).shape == (2,) for values in rewards.values())


def test_it_can_be_one_reward_among_several(judge, backend, tmp_path):
    for number, source in enumerate(SOURCES):
        source.save(tmp_path / f"{number}.png")
    seen = {}
    backend.meddle = lambda request: seen.update({request.instruction: request.source.load()})
    reward = editrank.reward_function("fake", source_folder=tmp_path)

    assert reward.with_sources(SOURCES, IMAGES, PROMPTS, [{}, {}]) == (STRICT, {})
    assert reward.from_metadata(IMAGES, PROMPTS, [{"image": "1.png"}, {"image": "0.png"}]) == (STRICT, {})
    assert seen["Add a hat."].tobytes() == SOURCES[1].tobytes()


def test_another_metric_can_be_chosen(judge):
    assert editrank.reward_function(judge, "naturalness").with_sources(SOURCES, IMAGES, PROMPTS)[0] == [0, 0.8]
    with pytest.raises(editrank.InputError, match=r"no metric 'beauty'\. Known: strict, overall"):
        editrank.reward_function(judge, "beauty")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((IMAGES, PROMPTS, None, SOURCES[:1]), "images has 2, prompts has 2, ref_images has 1"),
        ((IMAGES, PROMPTS), "The sources are missing"),
        ((IMAGES, PROMPTS, [{}, {}]), "item 0 of metadata has no 'image'"),
        ((IMAGES, PROMPTS, [{}], SOURCES), "ref_images has 2, metadata has 1"),
        ((IMAGES[0], PROMPTS, None, SOURCES), "A batch of pictures has four axes"),
        ((IMAGES, "ab", None, SOURCES), "prompts must be a list"),
    ],
)
def test_a_wrong_batch_is_named(judge, arguments, message):
    with pytest.raises(editrank.InputError, match=message):
        editrank.reward_function(judge)(*arguments)


def test_a_failure_is_never_a_reward(judge, backend):
    backend.meddle = lambda request: Failed("No reply.")
    with pytest.raises(editrank.JudgeError, match="No reply"):
        editrank.reward_function(judge)(IMAGES, PROMPTS, None, SOURCES)


@given(st.sampled_from(sorted(all_protocols())), st.floats(0, 1))
def test_rewards_run_from_0_to_1_under_every_protocol(key, share):
    protocol = all_protocols()[key]
    scale = protocol.scale
    if protocol.arithmetic.logistic:
        share = min(0.999, max(0.001, share))  # No raw reward reaches the scale's ends.
    scores = dict.fromkeys(protocol.keys_for({}, details_in(protocol)), scale.low + share * (scale.high - scale.low))

    rewards = Score.of(protocol, Scored(scores), *metric_values(protocol, [scores])).as_rewards(protocol)
    assert 0 <= rewards.pop("strict") <= share + 1e-9

    overall = scale.low + share * (scale.high - scale.low)
    if protocol.arithmetic.halved_by and overall < scale.low + 0.5:
        overall = scale.low
    rounding = 0.005 / (scale.high - scale.low) if protocol.arithmetic.case_decimals == 2 else 0
    assert rewards.pop("overall") == pytest.approx(scale.share(overall), abs=rounding + 1e-9)
    assert list(rewards.values()) == pytest.approx([share] * len(rewards), abs=1e-9)


def manual_block(words):
    """The manual's one block of Python that has these words."""
    blocks = re.findall(r"^```python\n(.*?)^```$", MANUAL.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    [block] = [block for block in blocks if words in block]
    return block


@pytest.fixture
def dataset(tmp_path, monkeypatch):
    """The folder that the manual's examples name."""
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "dataset/mine"
    folder.mkdir(parents=True)
    (folder / "rest.yaml").write_text(REST_KEPT)
    (folder / "phone.png").write_bytes(turned(PHOTO))
    PHOTO.save(folder / "photo.png")
    painted("L", 1, 0).save(folder / "mask.png")
    return folder


@pytest.fixture(params=["client", "library"])
def registered(request, dataset, monkeypatch):
    """Edit-R1's reward and flow_grpo's, made from the manual's very text as `multi_score` makes them."""
    judge = editrank.load_judge("metrics", dataset / "rest.yaml")
    monkeypatch.setenv("EDITRANK_JUDGE_TOKEN", "a-secret")

    with served(judge, "a-secret") as url:
        names = {"partial": partial, "reward_fn": editrank.reward_function(judge, source_folder="dataset/mine")}
        if request.param == "client":
            exec(manual_block("def editrank_reward").replace("127.0.0.1:8100", url.removeprefix("http://")), names)
        exec(manual_block("lambda: editrank_reward" if request.param == "client" else "lambda: reward_fn"), names)

        makers = names["score_functions"]
        yield makers["mllm_editrank"](), makers["editrank"]()


def as_batch(*pictures):
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255


def test_the_manuals_client_imports_nothing_of_ours():
    imported = re.findall(r"^\s*(?:from|import) (\w+)", manual_block("def editrank_reward"), re.MULTILINE)
    assert set(imported) - sys.stdlib_module_names == {"PIL", "numpy"}


def test_a_registered_reward_takes_a_mask_from_the_metadata(registered, dataset):
    edit_r1, flow_grpo = registered
    judge = editrank.load_judge("metrics", dataset / "rest.yaml")
    without_mask = judge.score(PHOTO, EDITED, "Do.").strict / 10

    masks = ["mask.png", None] * 17
    metadata = [{"prompt": "Do.", "image": "photo.png", "mask": mask} for mask in masks]
    batch = (as_batch(*[EDITED] * 34), ["Do."] * 34, metadata)
    assert edit_r1([PHOTO] * 34, *batch) == ([1, without_mask] * 17, {})
    assert flow_grpo(*batch) == ([1, without_mask] * 17, {})


def test_a_registered_reward_sees_a_source_unturned_as_the_model_did(registered, dataset):
    edit_r1, flow_grpo = registered
    source = Image.open(dataset / "phone.png").convert("RGB")
    batch = (as_batch(source), ["Do."], [{"image": "phone.png"}])
    assert edit_r1([source], *batch) == ([1], {})
    assert flow_grpo(*batch) == ([1], {})


def test_a_registered_reward_names_what_it_does_not_use(registered, caplog, recwarn):
    _, flow_grpo = registered
    item = {"image": "photo.png", "mask": RUNS, "references": "photo.png", "target": "photo.png", "tag": "hats"}
    assert flow_grpo(as_batch(EDITED), ["Do."], [item]) == ([1], {})

    told = " ".join([*caplog.messages, *(str(warning.message) for warning in recwarn)])
    assert "does not use 'tag'" in told
    assert "scores without the reference" in told
    assert "scores without the target" in told


def test_a_registered_reward_takes_bytes_and_no_metadata(registered):
    edit_r1, _ = registered
    assert edit_r1([PHOTO], (as_batch(PHOTO) * 255).round().byte(), ["Do."], None) == ([1], {})


@pytest.mark.parametrize("spoil", [lambda batch: batch * 2 - 1, lambda batch: batch * float("nan")])
def test_a_registered_reward_refuses_floats_that_are_no_picture(registered, spoil):
    edit_r1, _ = registered
    with pytest.raises(ValueError, match=r"0 to 1|NaN"):
        edit_r1([PHOTO], spoil(as_batch(PHOTO)), ["Do."], [{}])


def test_a_registered_reward_raises_what_it_cannot_score(registered):
    edit_r1, _ = registered
    with pytest.raises((RuntimeError, editrank.InputError), match="has 96 x 64 pixels, and its source has 64 x 64"):
        edit_r1([PHOTO.crop((16, 0, 80, 64))], as_batch(EDITED), ["Do."], [{"mask": "mask.png"}])


def test_a_protocols_fields_are_taken_from_the_metadata(backend):
    reward = editrank.reward_function(editrank.load_judge("fake", "unicbench"), "ra")
    assert reward(IMAGES, PROMPTS, [{"reasoning_points": ["It melts."]}] * 2, SOURCES)[0]["avg"] == [0.5, 0.1]
    with pytest.raises(editrank.InputError, match="does not ask 'ra' of item 0"):
        reward(IMAGES, PROMPTS, None, SOURCES)
