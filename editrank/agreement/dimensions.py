"""Matching the names in a table of ratings, and the probes, to the dimensions of any protocol.

Protocols name the same things differently. Four aspects of an edit serve as the common language, and each is
named by UniEditBench's key for it.
"""

import re
from collections.abc import Mapping

from editrank.agreement.sets import ALIASES, OVERALL, with_overall
from editrank.protocols.arithmetic import case_overall
from editrank.protocols.base import Dimension, Protocol, Question

STRUCTURE = "structural_fidelity"
INSTRUCTION = "text_image_alignment"
BACKGROUND = "background_consistency"
NATURALNESS = "naturalness"

#: The aspect of a dimension that has one of these as its key or label, after `standard_name`.
_ASPECT_BY_NAME = {
    STRUCTURE: STRUCTURE,
    "appearance": STRUCTURE,
    BACKGROUND: BACKGROUND,
    "consistency": BACKGROUND,
    NATURALNESS: NATURALNESS,
}


def standard_name(name: str) -> str:
    """A dimension's name in lower case with underscores. A short name such as "quality" becomes its aspect."""
    key = re.sub(r"[\s-]+", "_", name.lower())
    return ALIASES.get(key, key)


def aspects_of(protocol: Protocol) -> dict[str, str | None]:
    """The aspect that each of the protocol's dimensions measures. None for one such as Logic or Temporal."""
    aspects = {}
    for question in protocol.questions:
        for dimension in question.reported:
            aspects[dimension.key] = _aspect(protocol, question, dimension)
    return aspects


def _aspect(protocol: Protocol, question: Question, dimension: Dimension) -> str | None:
    if dimension.key in protocol.following:
        return INSTRUCTION

    for name in (dimension.key, dimension.label):
        if standard_name(name) in _ASPECT_BY_NAME:
            return _ASPECT_BY_NAME[standard_name(name)]

    # A judge that sees neither the source nor the instruction can only be rating how good the output looks.
    return None if question.sees_task else NATURALNESS


def as_protocol_scores(scores: Mapping[str, float], protocol: Protocol | None) -> dict[str, float]:
    """One rater's scores for one output, under the protocol's keys and with an overall score.

    `scores` is keyed by standard names. A name that matches none of the protocol's dimensions is kept as it is.
    """
    if protocol is None:
        return with_overall(scores)

    unclaimed = with_overall(scores)
    matched = _claim_dimensions(unclaimed, protocol)
    if OVERALL not in scores and _takes_geometric_mean(matched, protocol):
        matched[OVERALL] = case_overall(protocol, matched)
    return unclaimed | matched


def _claim_dimensions(unclaimed: dict[str, float], protocol: Protocol) -> dict[str, float]:
    """Take each dimension's score out of `unclaimed`.

    It is looked for under the dimension's key, the answers that it is the lowest of, its label, and last its aspect.
    """
    matched = {}
    for question in protocol.questions:
        for dimension in question.reported:
            score = unclaimed.pop(standard_name(dimension.key), None)
            if score is None and question.lowest_as:
                score = _claim_lowest_answer(unclaimed, question)
            if score is None:
                score = unclaimed.pop(standard_name(dimension.label), None)
            if score is not None:
                matched[dimension.key] = score

    for key, aspect in aspects_of(protocol).items():
        if key not in matched and aspect in unclaimed:
            matched[key] = unclaimed.pop(aspect)
    return matched


def _claim_lowest_answer(unclaimed: dict[str, float], question: Question) -> float | None:
    names = [standard_name(key) for key in question.keys]
    if not all(name in unclaimed for name in names):
        return None
    return min(unclaimed.pop(name) for name in names)


def _takes_geometric_mean(matched: Mapping[str, float], protocol: Protocol) -> bool:
    """Whether the protocol's overall score is a geometric mean, and the rater gave all that it needs."""
    if not protocol.arithmetic.geometric or not matched:
        return False
    of_every_case = protocol.keys_for({})
    return all(key in matched for key in of_every_case) and min(matched.values()) >= 0
