import numpy as np
import pytest
import torch

import editrank
from judging.backends.base import Failed
from tests.support.editing import scoring
from tests.support.fake_judge import overall
from tests.support.files import noise

#: A batch as both trainers make it: floats from 0 to 1, with the channels before the sides.
IMAGES = torch.from_numpy(np.stack([scoring(5), scoring(1)])).permute(0, 3, 1, 2) / 255
PROMPTS = ["Add a hat.", "Add a cat."]
SOURCES = [noise(1), noise(2)]
STRICT = pytest.approx([overall(5), overall(1) / 5])


def test_it_stands_in_for_a_trainers_reward_fn(judge):
    rewards, metadata = editrank.reward_function(judge)(IMAGES, PROMPTS, [{}, {}], SOURCES, only_strict=True)
    assert (rewards["avg"], metadata) == (STRICT, {})
    assert rewards["overall"] == [overall(5), overall(1)]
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
    assert editrank.reward_function(judge, "naturalness").with_sources(SOURCES, IMAGES, PROMPTS)[0] == [0, 4]
    with pytest.raises(editrank.InputError, match=r"no metric 'beauty'\. Known: strict, overall"):
        editrank.reward_function(judge, "beauty")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((IMAGES, PROMPTS, None, SOURCES[:1]), "images has 2, prompts has 2, ref_images has 1"),
        ((IMAGES, PROMPTS), "The sources are missing"),
        ((IMAGES, PROMPTS, [{}, {}]), "item 0 of metadata has no 'image'"),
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
