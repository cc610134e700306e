import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionTokenLogprob

from editrank.judges.base import Failed
from editrank.judges.endpoint.backend import expected_scores
from editrank.protocols.base import Scale

SCALE = Scale(0, 10)


def reply(*places):
    """Each place is a text, or the chances of its tokens with the written one first."""
    odds = [{one: 1} if isinstance(one, str) else one for one in ('{"a":', *places, "}")]
    tops = [[{"token": text, "logprob": math.log(p)} for text, p in one.items()] for one in odds]
    return [ChatCompletionTokenLogprob(**top[0], top_logprobs=top) for top in tops]


@given(st.dictionaries(st.integers(0, 10), st.floats(0.001, 0.09), min_size=1).filter(lambda one: 1 not in one))
def test_the_mean_weighs_each_step_by_its_chance(chances):
    tokens = reply({f" {step}": p for step, p in chances.items()} | {" null": 0.01})
    mean = sum(step * p for step, p in chances.items()) / sum(chances.values())
    assert expected_scores(tokens, {"a": next(iter(chances))}, SCALE).scores == {"a": pytest.approx(mean, abs=1e-4)}


@pytest.mark.parametrize(
    ("places", "written", "mean"),
    [
        ([" ", {"1": 0.5, "9": 0.5}, {"0": 0.8, "}": 0.2}], 10, 0.4 * 10 + 0.1 + 4.5),
        ([" ", {"9": 0.6, "1": 0.4}], 9, 9.4),
        ([" ", {"2": 0.6, "1": 0.4}], 2, 1.6),
    ],
)
def test_ten_may_be_two_tokens(places, written, mean):
    assert expected_scores(reply(*places), {"a": written}, SCALE).scores == {"a": pytest.approx(mean)}


def test_a_written_score_outside_the_scale_is_not_saved_by_its_odds():
    assert isinstance(expected_scores(reply({"12": 0.6, "9": 0.4}), {"a": 12}, SCALE), Failed)
