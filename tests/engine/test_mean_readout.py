from dataclasses import replace

import pytest
import torch

from editrank.judges import built_in_judges
from editrank.judges.base import Options
from editrank.judges.prompts.rubric import LEAD, RubricPrompt
from editrank.judges.prompts.visuals import Blocks, Stills
from editrank.judges.vlm import VlmSpec
from editrank.judges.weights import FolderWeights
from tests.support.requests import asking, quiet, request, video_request

DTYPE = "bfloat16" if torch.cuda.is_available() else "float32"
TOLERANCE = 0.1 if torch.cuda.is_available() else 0.001  # bf16 keeps about three digits
REQUESTS = [request("Add a cat."), request("Remove <image> and the much longer thing on the left.", 1, (64, 160))]
TEN = asking("gedit", "pq")


@torch.inference_mode()
def plain_forward_pass(judge, asked, dimension):
    """One whole prompt at a time: no batch, no padding, no cache and no positions of ours."""
    (before, after), scale = judge.encoder.frame(asked), asked.protocol.scale
    text = before + judge.encoder.plain(RubricPrompt().opening(asked)) + dimension.wording(scale) + after + LEAD
    model = judge.engine.model

    def digits(text):
        inputs = judge.encoder.encode(asked, text).to(model.device, model.dtype)
        chances = model(**inputs).logits[0, -1].double().softmax(dim=0)
        return chances[judge.encoder.tokenizer.convert_tokens_to_ids(list("0123456789"))].tolist()

    chances = digits(text)
    if scale.high == 10:
        following = digits(text + "1")
        chances = [chances[0], chances[1] * (1 - sum(following)), *chances[2:], chances[1] * following[0]]
    values = range(scale.low, scale.high + 1)
    return sum(value * chances[value] for value in values) / sum(chances[value] for value in values)


@pytest.fixture(scope="module")
def qwen(tiny_base):
    sizing = Blocks(32, 4, 64)
    return VlmSpec(FolderWeights(tiny_base, ""), None, RubricPrompt(), sizing, video=sizing, dtype=DTYPE).load(quiet)


@pytest.mark.parametrize(
    "requests",
    [
        REQUESTS,
        [TEN, asking("gedit", "sc"), TEN],
        [asking("ineditbench", "process_plausibility", outputs=2), asking("ineditbench", "perceptual_quality")],
        lambda: [video_request(), video_request(frames=35)],
    ],
    ids=["pictures", "to ten", "one and three pictures", "videos"],
)
def test_qwen_batched_padded_and_cached_equals_the_plain_pass(qwen, requests):
    requests = requests() if callable(requests) else requests
    qwen.engine.features.cache.clear()
    for asked, cold, cached in zip(requests, qwen.judge(requests), qwen.judge(requests), strict=True):
        expected = {one.key: plain_forward_pass(qwen, asked, one) for one in asked.question.dimensions}
        for outcome in (cold, cached, qwen.reference(asked)):
            assert outcome.scores == pytest.approx(expected, abs=TOLERANCE)


def test_qwen_gets_each_video_with_the_times_of_its_frames(qwen):
    asked = video_request(frames=35)
    inputs = qwen.encoder.encode(asked, "".join(qwen.encoder.frame(asked)))
    assert inputs["video_grid_thw"][:, 0].tolist() == [2, 3]
    assert "<0.3 seconds>" in qwen.encoder.tokenizer.decode(inputs["input_ids"][0])


def test_a_question_sees_only_what_its_protocol_allows():
    extras, opening = {"reasoning_points": ["It is {wet}.", "It drips."]}, RubricPrompt().opening
    assert opening(asking("unicbench", "ra", **extras)).endswith("Reasoning points:\n- It is {wet}.\n- It drips.\n")
    assert "drips" not in opening(asking("unicbench", "if", **extras))
    assert "cat" not in opening(TEN)
    assert TEN.shown == TEN.outputs


@pytest.mark.weights
@pytest.mark.slow
def test_smolvlm_batched_padded_and_cached_equals_the_plain_pass(tmp_path):
    sizing = Stills(frames=1)
    judge = replace(built_in_judges()["smolvlm"].make(Options({}, tmp_path)), video=sizing).load(quiet)
    for requests in (
        [REQUESTS[0], replace(REQUESTS[0], instruction="Add a much larger dog.")],
        [TEN],
        [video_request()],
    ):
        asked, outcome = requests[-1], judge.judge(requests)[-1]
        last = asked.question.dimensions[-1]
        assert outcome.scores[last.key] == pytest.approx(plain_forward_pass(judge, asked, last), abs=TOLERANCE)
