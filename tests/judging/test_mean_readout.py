import pytest
import torch

from judging.backends import built_in_judges
from judging.backends.base import Options
from judging.backends.vlm.rubric_prompt import LEAD, RubricPrompt
from judging.backends.vlm.sizing import Blocks
from judging.backends.vlm.spec import VlmSpec
from judging.backends.weights import FolderWeights
from tests.support.requests import PROTOCOL, quiet, request

TOLERANCE = 0.1 if torch.cuda.is_available() else 0.001  # bf16 keeps about three digits
REQUESTS = [request("Add a cat."), request("Remove <image> and the much longer thing on the left.", 1, (64, 160))]


@torch.inference_mode()
def plain_forward_pass(judge, asked, dimension):
    """One whole prompt: no batch, no padding, no cache and no positions of ours."""
    before, after = judge.encoder.frame(asked)
    text = judge.encoder.plain(judge.prompt.opening(asked.instruction)) + judge.prompt.ask(dimension, PROTOCOL.scale)
    inputs = judge.encoder.encode([asked], [before + text + after + LEAD]).to(judge.model.device, judge.model.dtype)
    digits = judge.encoder.tokenizer.convert_tokens_to_ids(list("012345"))
    chances = judge.model(**inputs).logits[0, -1, digits].float().softmax(dim=0).tolist()
    return sum(value * chance for value, chance in enumerate(chances))


def test_qwen_batched_padded_and_cached_equals_the_plain_pass(tiny_base):
    judge = VlmSpec(FolderWeights(tiny_base, ""), None, RubricPrompt(), Blocks(32, 4, 64)).load(quiet)
    for asked, outcome in zip(REQUESTS, judge.judge(REQUESTS), strict=True):
        expected = {one.key: plain_forward_pass(judge, asked, one) for one in PROTOCOL.dimensions}
        assert outcome.scores == pytest.approx(expected, abs=TOLERANCE)


@pytest.mark.weights
def test_smolvlm_batched_padded_and_cached_equals_the_plain_pass(tmp_path):
    judge = built_in_judges()["smolvlm"].make(Options({}, tmp_path)).load(quiet)
    padded, _ = judge.judge(REQUESTS)
    shortest = min(PROTOCOL.dimensions, key=lambda one: len(judge.prompt.ask(one, PROTOCOL.scale)))
    assert padded.scores[shortest.key] == pytest.approx(plain_forward_pass(judge, REQUESTS[0], shortest), abs=TOLERANCE)
