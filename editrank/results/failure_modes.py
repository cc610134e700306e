"""What goes wrong in a model's outputs, read from the scores that it already has."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from editrank.media.inputs import Medium
from editrank.media.similarity import alike, key_frames, sketch
from editrank.protocols.arithmetic import Array
from editrank.protocols.base import Dimension, Protocol
from editrank.results.case_result import CaseResult

MISSING = "missing"
REFUSED = "refused"
NO_EDIT = "no_edit"
NOT_FOLLOWED = "not_followed"
DAMAGED = "damaged"
UNNATURAL = "unnatural"

_LABELS = {
    NOT_FOLLOWED: "Did not follow the instruction",
    DAMAGED: "Damaged the rest",
    UNNATURAL: "Looks unnatural",
}
#: A dimension's role goes by its key, so it is also known in a stored version and in a protocol of one's own.
_KEYS_BY_ROLE = {
    DAMAGED: {
        *("preservation", "consistency", "background", "background_consistency", "appearance_consistency"),
        *("structural_fidelity", "nc"),
    },
    UNNATURAL: {"naturalness", "realism", "quality", "perceptual_quality", "plausibility", "physics", "pq", "vq"},
}
#: These protocols tell the judge to give no dimension more than the instruction got.
_CAPPED_PROTOCOLS = ("imgedit", "openve")


@dataclass(frozen=True)
class FailureMode:
    """One way to fail, and the cases in which a model did. A case is given by its position."""

    #: One of this module's constants, or "low_" and the key of a dimension that has no role.
    key: str
    label: str
    #: When a case counts, such as "Naturalness under 2.5".
    rule: str
    cases: list[int]
    #: The cases that could have failed in this way.
    among: list[int]

    @property
    def share(self) -> float | None:
        """From 0 to 1, or None if no case could have failed in this way."""
        return len(self.cases) / len(self.among) if self.among else None

    def within(self, positions: Collection[int]) -> "FailureMode":
        """The same for only some of the cases, such as a category's."""
        kept = set(positions)
        cases = [position for position in self.cases if position in kept]
        among = [position for position in self.among if position in kept]
        return replace(self, cases=cases, among=among)


def failure_modes(
    protocol: Protocol, scores: Array, lacks_output: Sequence[bool] | Array, is_copy: Sequence[bool] | Array
) -> list[FailureMode]:
    """The ways in which a model fails. Every model gets the same ones under a protocol, in the same order.

    `scores` has the shape (cases, dimensions), as from `score_array`. A case fails on a dimension if it scores under
    the middle of the scale, and it can fail in several ways. Cases without a usable output are counted apart, last.
    """
    has_output = ~np.array(lacks_output, dtype=bool)
    is_copied = np.array(is_copy, dtype=bool) & has_output
    middle = (protocol.scale.low + protocol.scale.high) / 2
    following = _lowest(protocol, scores, protocol.following)

    modes = []
    if protocol.has_original:
        modes.append(_mode(NO_EDIT, "Made no edit", "a copy of the source", is_copied, has_output))

    for role, dimensions in _dimensions_by_role(protocol).items():
        lowest = _lowest(protocol, scores, [dimension.key for dimension in dimensions])
        names = " or ".join(dimension.label for dimension in dimensions)
        rule = f"{names} under {middle:g}"
        fails = lowest < middle

        if role != NOT_FOLLOWED and protocol.key.startswith(_CAPPED_PROTOCOLS):
            rule += ", and under the score for the instruction"
            fails &= lowest < following
        if role in (DAMAGED, UNNATURAL):
            fails &= ~is_copied  # Whatever the judge dislikes in a copy was already in the source.

        label = _LABELS.get(role, f"Scored low on {names}")
        modes.append(_mode(role, label, rule, fails, has_output & ~np.isnan(lowest)))

    every_case = np.ones_like(has_output)
    return [*modes, _mode(MISSING, "Gave no usable output", "missing or unreadable", ~has_output, every_case)]


def with_refusals_apart(modes: Sequence[FailureMode], refused: Collection[int]) -> list[FailureMode]:
    """Move the cases at these positions from those without a usable output to a line of their own."""
    *others, missing = modes
    refusals = FailureMode(REFUSED, "Refused", "the model's host refused the edit", sorted(refused), missing.among)
    return [*others, refusals, replace(missing, cases=sorted(set(missing.cases) - set(refused)))]


def is_copy_of_source(result: CaseResult) -> bool:
    """Whether every output of a case is its source, saved again or resized. A site knows this from the upload."""
    if result.status != "ok" or not result.outputs or not result.protocol.has_original:
        return False
    source_sketch = _sketch_of(result.case.source)
    return all(alike(_sketch_of(output), source_sketch) for output in result.outputs)


def _sketch_of(medium: Medium) -> bytes:
    return sketch(key_frames(medium.clip) if medium.clip else [medium.load()])


def _dimensions_by_role(protocol: Protocol) -> dict[str, list[Dimension]]:
    by_role: dict[str, list[Dimension]] = {role: [] for role in _LABELS}
    for dimension in protocol.dimensions:
        by_role.setdefault(_role(protocol, dimension.key), []).append(dimension)
    return {role: dimensions for role, dimensions in by_role.items() if dimensions}


def _role(protocol: Protocol, key: str) -> str:
    if key in protocol.following:
        return NOT_FOLLOWED
    if key in _KEYS_BY_ROLE[DAMAGED] and protocol.has_original:
        return DAMAGED
    return UNNATURAL if key in _KEYS_BY_ROLE[UNNATURAL] else f"low_{key}"


def _lowest(protocol: Protocol, scores: Array, keys: Sequence[str]) -> Array:
    """Each case's lowest score on these dimensions, or NaN if it has none of them."""
    columns = [protocol.keys.index(key) for key in keys]
    return np.asarray(np.fmin.reduce(scores[:, columns], axis=1))


def _mode(key: str, label: str, rule: str, fails: Array, applies: Array) -> FailureMode:
    return FailureMode(key, label, rule, np.flatnonzero(fails & applies).tolist(), np.flatnonzero(applies).tolist())
