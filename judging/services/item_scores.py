"""Scores for the outputs of a rated set, from a judge that runs in this process."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

from editrank.agreement.sets import OVERALL, Item
from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.protocols.arithmetic import case_overall
from editrank.protocols.base import Protocol
from judging.models import Judge
from judging.services.direct import Judged, Progress, judge_requests

Name = TypeVar("Name", bound=Hashable)


def judge_items(judge: Judge, items: Mapping[Name, Item], progress: Progress) -> Judged[Name]:
    """Ask the judge the questions that apply to each item's case, as the queue does.

    Each item's scores also hold `overall`, the protocol's overall score of that one case.
    """
    protocol = judge.protocol
    check_medium(protocol, items.values())

    requests = {name: item.requests(protocol) for name, item in items.items()}
    judged = judge_requests(judge, requests, progress)

    for scores in judged.scores.values():
        scores[OVERALL] = case_overall(protocol, scores)
    return judged


def check_medium(protocol: Protocol, items: Iterable[Item]) -> None:
    """Refuse pictures under a protocol for videos, and videos under one for pictures."""
    for item in items:
        kind = Kind.IMAGE if item.output.clip is None else Kind.VIDEO
        if kind != protocol.medium:
            raise RefusalError(
                f"The protocol {protocol.key} judges {protocol.medium.noun}s, and this set holds {kind.noun}s."
            )
