import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.judges.base import Failed, Scored
from editrank.judges.prompts.replies import parse_reply
from editrank.judges.vlm.drafting import scores_so_far

KEYS = ("shape", "tone")


@given(
    st.fixed_dictionaries(dict.fromkeys(KEYS, st.integers(0, 10).map(lambda half: half / 2) | st.integers(0, 5))),
    st.fixed_dictionaries(dict.fromkeys(KEYS, st.text())),
    st.sampled_from(["{}", "```json\n{}\n```", "Here you are: {} Done."]),
    st.sampled_from([None, 2]),
    st.booleans(),
)
def test_scores_come_back_whatever_surrounds_them(scores, reasons, frame, indent, cut_off):
    reply = frame.format(json.dumps(scores | {"explanation": reasons}, indent=indent))
    reply = reply[: reply.index('"explanation"') + 20] if cut_off else reply
    assert parse_reply(reply, KEYS) == Scored(scores, reply)


@given(
    st.fixed_dictionaries(dict.fromkeys(KEYS, st.sampled_from([0, 1, 10, 4.5, "3"]))),
    st.sampled_from(["", 'a "tone": 2, or so}', "3}"]),
    st.booleans(),
    st.sampled_from([None, 2]),
)
def test_stopping_at_the_last_score_never_gives_other_scores(scores, why, why_first, indent):
    reasons = {"explanation": {"shape": why, "tone": why}}
    reply = "```json\n" + json.dumps(reasons | scores if why_first else scores | reasons, indent=indent) + "\n```"
    early = next(found for end in range(len(reply)) if (found := scores_so_far(reply[:end], KEYS)))
    assert parse_reply(early, KEYS).scores == parse_reply(reply, KEYS).scores
    assert ("explanation" in early) == why_first


def test_a_quoted_number_is_a_number():
    assert parse_reply('{"shape": "4", "tone": 3}', KEYS).scores == {"shape": 4, "tone": 3}


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot help with that.",
        '{"shape": 4}',
        '{"shape": 4, "tone": true}',
        '{"shape": 4, "tone": NaN}',
        '{"shape": 4, "explanation": {"tone": "2 dogs are blue"}}',
    ],
)
def test_a_reply_without_every_score_is_a_failure(reply):
    assert isinstance(parse_reply(reply, KEYS), Failed)
