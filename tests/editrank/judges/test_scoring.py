"""The steps of judging that need no database."""

import pytest

from editrank.judges import scoring
from editrank.judges.base import Failed, JudgeUnavailableError, Scored
from editrank.media.inputs import Medium
from editrank.protocols import get_protocol

UNICBENCH = get_protocol("unicbench")


def requests(extras=None, source="source"):
    return scoring.requests_for_case(
        UNICBENCH, "Edit.", extras or {}, Medium(source, None), iter([Medium("out", None)])
    )


def test_a_case_is_asked_only_the_questions_that_apply_to_it():
    assert [request.question.key for request in requests()] == ["if", "nc", "vq"]

    with_points = requests({"reasoning_points": ["It melts."]})
    assert [request.question.key for request in with_points] == ["if", "nc", "vq", "ra"]
    assert [len(request.outputs) for request in with_points] == [1, 1, 1, 1]


def test_each_outcome_of_a_batch_is_checked():
    answers = [Scored({"if": 7}), Scored({"nc": 11}), Scored({"if": 7})]
    assert scoring.judge_batch(lambda batch: answers, requests()) == [
        Scored({"if": 7}),
        Failed("The judge gave nc 11, outside the scale of 0 to 10."),
        Failed("The judge answered for other dimensions than it was asked, which are vq."),
    ]


@pytest.mark.parametrize(
    ("judge", "reason"),
    [
        (lambda batch: 1 / 0, "The judge failed with ZeroDivisionError."),
        (lambda batch: [Scored({"if": 7})], "The judge did not give one answer for each request."),
    ],
)
def test_a_broken_call_fails_its_whole_batch(judge, reason):
    assert scoring.judge_batch(judge, requests()) == [Failed(reason)] * 3


def test_an_unavailable_judge_is_no_failure_of_the_outputs():
    def unavailable(batch):
        raise JudgeUnavailableError("No GPU.")

    with pytest.raises(JudgeUnavailableError):
        scoring.judge_batch(unavailable, requests())


def test_a_failure_is_tried_again_alone_unless_it_is_final():
    keyed = dict(zip(["a final", "b flaky", "c broken"], requests(), strict=True))
    calls = []

    def judge_one_batch(batch):
        calls.append(list(batch))
        flaky = Failed("Once.") if len(calls) == 1 else "answer"
        results = {"a final": Failed("Never.", final=True), "b flaky": flaky, "c broken": Failed("Always.")}
        return {key: results[key] for key in batch}

    [results] = scoring.judge_in_batches(keyed, 3, judge_one_batch)
    assert results == {"a final": Failed("Never.", final=True), "b flaky": "answer", "c broken": Failed("Always.")}
    assert calls == [list(keyed), ["b flaky"], ["c broken"], ["c broken"]]
