"""Scores for the outputs of a rated set, from a judge that runs in this process."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

from benchmarks.protocols.arithmetic import case_overall
from judging.agreement.sets import OVERALL, Item
from judging.models import Judge
from judging.services.direct import Judged, Progress, judge_requests

Name = TypeVar("Name", bound=Hashable)


def judge_items(judge: Judge, items: Mapping[Name, Item], progress: Progress) -> Judged[Name]:
    """Ask the judge the questions that apply to each item's case, as the queue does.

    Each item's scores also hold `overall`, the protocol's overall score of that one case.
    """
    protocol = judge.protocol
    requests = {name: item.requests(protocol) for name, item in items.items()}
    judged = judge_requests(judge, requests, progress)

    for scores in judged.scores.values():
        scores[OVERALL] = case_overall(protocol, scores)
    return judged
