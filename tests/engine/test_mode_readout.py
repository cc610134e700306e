"""`mode` against `generate`, on a tiny Qwen3-VL that was taught two layouts. We guess only one of them."""

import json
import random
from dataclasses import replace

import pytest
import torch

from editrank.judges.base import Failed, Options
from editrank.judges.prompts import unieditbench
from editrank.judges.prompts.visuals import Blocks
from editrank.judges.vlm import smolvlm
from editrank.judges.vlm.backend import ReplyJudge
from editrank.judges.vlm.devices import choose_device
from editrank.judges.vlm.encoding import Encoder
from editrank.judges.vlm.engine import Engine
from editrank.judges.vlm.loading import load_model
from tests.support.requests import PROTOCOL, asking, quiet, request
from tests.support.tiny_qwen import new_model, new_processor, save_base, teach

pytestmark = pytest.mark.slow

SIZING = Blocks(32, 4, 4)
QUESTION = replace(PROTOCOL.questions[0], dimensions=PROTOCOL.questions[0].dimensions[-2:])
REQUESTS = [replace(request(chr(65 + n) * (1 + n % 3), n, (64, 64)), question=QUESTION) for n in range(8)]
TAUGHT = [{key: random.Random(f"{n}{key}").randint(0, 5) for key in QUESTION.keys} for n in range(8)]


def reply(number):
    if number % 2:
        return json.dumps(TAUGHT[number] | {"why": "It is so."})
    return "So:" + json.dumps(dict(reversed(TAUGHT[number].items())) | {"why": "No."}, separators=(",", ":"))


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    prompts = [(one, one.instruction) for one in REQUESTS]
    taught = teach(new_model(), Encoder(new_processor(), SIZING, SIZING), prompts, map(reply, range(len(REQUESTS))))
    model, processor = load_model(save_base(tmp_path_factory.mktemp("taught"), taught), None, choose_device())
    return Engine(model, Encoder(processor, SIZING, SIZING))


@pytest.fixture(autouse=True)
def short_replies(monkeypatch):
    monkeypatch.setattr(unieditbench, "MAX_NEW_TOKENS", 100)


def reading(engine, readout):
    return ReplyJudge(engine, lambda one: one.instruction, readout, gives_reasons=True)


def test_mode_gives_the_scores_of_generate_in_both_layouts(engine):
    whole = reading(engine, "generate").judge(REQUESTS)
    assert {one.reply[:3] for one in whole} == {"So:", reply(1)[:3]}
    judge = reading(engine, "mode")
    for outcomes in (judge.judge(REQUESTS), [judge.judge([one])[0] for one in REQUESTS]):
        assert [one.scores for one in outcomes] == [one.scores for one in whole] == TAUGHT
        assert not any("why" in one.reply for one in outcomes)


def test_mode_gives_the_scores_of_generate_for_pictures_that_the_model_never_saw(engine):
    pictures = [request(seed=seed, size=(64, 64)).outputs for seed in (97, 98, 99)]
    unseen = [replace(one, outputs=outputs) for one in REQUESTS for outputs in pictures]
    pairs = zip(*(reading(engine, readout).judge(unseen) for readout in ("generate", "mode")), strict=True)
    equal = [whole.scores == fast.scores for whole, fast in pairs if not isinstance(whole, Failed)]
    assert len(equal) >= 20
    assert sum(equal) >= len(equal) * (0.9 if torch.cuda.is_available() else 1)  # bf16 can turn a near tie


def test_a_layout_that_was_seen_once_takes_one_pass_for_each_score(engine):
    judge, passes = reading(engine, "mode"), []
    judge.judge(REQUESTS[:1])
    with engine.model.lm_head.register_forward_hook(lambda *_: passes.append(1)):
        judge.judge(REQUESTS[::2])
    assert len(passes) == len(QUESTION.keys) + 1


def test_the_mean_of_a_written_reply_equals_its_reference_and_keeps_its_spread(engine):
    judge = reading(engine, "mean")
    for asked, taught, outcome in zip(REQUESTS, TAUGHT, judge.judge(REQUESTS[:4]), strict=False):
        assert outcome.scores == pytest.approx(judge.reference(asked).scores, abs=0.05)
        assert outcome.scores == pytest.approx(taught, abs=0.5)
        assert all(0 < spread < 1.5 for spread in outcome.score_std.values())


def test_the_explanation_is_the_rest_of_the_same_reply(engine):
    assert reading(engine, "mode").explain(REQUESTS[1], TAUGHT[1]) == reply(1)


def test_a_reply_that_ends_before_its_scores_is_a_failure(engine, monkeypatch):
    monkeypatch.setattr(unieditbench, "MAX_NEW_TOKENS", 30)
    assert all(isinstance(one, Failed) for one in reading(engine, "mode").judge(REQUESTS[:2]))


@pytest.mark.weights
def test_smolvlm_gives_the_scores_of_generate(tmp_path):
    judge = smolvlm(Options({"EDITRANK_READOUT": "mode"}, tmp_path)).load(quiet)
    asked = asking("gedit", "pq")
    assert judge.judge([asked])[0].scores == judge.reference(asked).scores
