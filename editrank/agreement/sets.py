"""A rated set: outputs, and what raters thought of them. Every reader turns its format into one of these."""

import hashlib
import io
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import IO

from editrank.cases.files import opener
from editrank.cases.records import Opener
from editrank.errors import RefusalError
from editrank.judges.base import Request
from editrank.judges.scoring import requests_for_case
from editrank.media.decode import UnreadableError, decode
from editrank.media.facts import Kind
from editrank.media.inputs import Medium
from editrank.protocols.base import NO_DETAILS, CaseDetails, Protocol

#: Names one output, by its case's id and its model's name.
Key = tuple[str, str]
OVERALL = "overall"
#: The short names that rating tables use for UniEditBench's dimensions.
ALIASES = {
    "structure": "structural_fidelity",
    "instruction": "text_image_alignment",
    "alignment": "text_image_alignment",
    "background": "background_consistency",
    "quality": "naturalness",
}


@dataclass(frozen=True)
class Item:
    """One model's output for one case, with all that a judge needs to score it."""

    instruction: str
    source: Medium
    output: Medium
    #: The case's other fields, such as captions or reasoning points.
    context: Mapping[str, object] = field(default_factory=dict)
    #: The outputs after the first, for a case that takes several, such as InEdit-Bench's two routes.
    further_outputs: tuple[Medium, ...] = ()
    #: The case's categories, turns, references, mask and target.
    details: CaseDetails[Medium] = NO_DETAILS

    @property
    def outputs(self) -> tuple[Medium, ...]:
        return (self.output, *self.further_outputs)

    def request(self, protocol: Protocol, question: str) -> Request:
        return Request.of(protocol, question, self.instruction, self.context, self.source, self.outputs)

    def requests(self, protocol: Protocol) -> list[Request]:
        """One request for each of the protocol's questions that applies to this case."""
        return requests_for_case(protocol, self.instruction, self.context, self.source, self.outputs, self.details)


@dataclass(frozen=True)
class Ranking:
    """Some outputs of one case, in the raters' order. Only a ranking of two outputs can be tied."""

    best_first: tuple[Key, ...]
    tied: bool = False


@dataclass
class RatedSet:
    """Outputs with ratings on a scale, with rankings, or with both."""

    name: str
    #: The outputs whose files are at hand.
    items: dict[Key, Item] = field(default_factory=dict)
    #: Scores by output, then by rater, then by dimension.
    ratings: dict[Key, dict[str, dict[str, float]]] = field(default_factory=dict)
    rankings: list[Ranking] = field(default_factory=list)
    #: A name for each case's source picture. Cases of one picture are never split between fitting and scoring.
    pictures: dict[str, str] = field(default_factory=dict)

    def group(self, key: Key) -> str:
        """The name of an output's source picture. Where that is unknown, its case is a group by itself."""
        case_id, _ = key
        return self.pictures.get(case_id, case_id)

    def rated(self) -> list[Key]:
        """Every output that has a rating or a place in a ranking."""
        keys = set(self.ratings)
        for ranking in self.rankings:
            keys.update(ranking.best_first)
        return sorted(keys)

    def mean_ratings(self, key: Key) -> dict[str, float]:
        """An output's score for each dimension, averaged over the raters who rated that dimension."""
        by_dimension: dict[str, list[float]] = {}
        for scores in self.ratings[key].values():
            for name, score in scores.items():
                by_dimension.setdefault(name, []).append(score)
        return {name: fmean(by_dimension[name]) for name in sorted(by_dimension)}

    @property
    def by_people(self) -> bool:
        """Whether every rater is a person. A rater whose name starts with "model" is a model."""
        raters: set[str] = set()
        for by_rater in self.ratings.values():
            raters.update(by_rater)
        return not any(rater.lower().startswith("model") for rater in raters)


def with_overall(scores: Mapping[str, float]) -> dict[str, float]:
    """Add an overall score where there is none: ImagenHub's root of SC times PQ, or else the plain mean.

    With only one of SC and PQ, there is no overall score.
    """
    if OVERALL in scores:
        return dict(scores)
    if "sc" in scores and "pq" in scores:
        return {**scores, OVERALL: math.sqrt(max(0, scores["sc"] * scores["pq"]))}
    if "sc" in scores or "pq" in scores:
        return dict(scores)
    return {**scores, OVERALL: fmean(scores.values())}


def file_medium(path: Path, kind: Kind = Kind.IMAGE) -> Medium:
    """A picture or video on disk."""
    return opened_medium(opener(path, str(path)), str(path), kind)


def opened_medium(open_file: Opener, name: str, kind: Kind) -> Medium:
    """The picture or video that a function opens. It is hashed now, and decoded only when a judge wants its pixels."""
    with open_file() as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[arg-type]
    return Medium.of_file(sha256, kind, partial(_open_for_decoding, open_file, name))


def bytes_medium(data: bytes) -> Medium:
    """A picture whose file is held in memory."""
    return Medium(hashlib.sha256(data).hexdigest(), lambda: decode(io.BytesIO(data)))


@contextmanager
def _open_for_decoding(open_file: Opener, name: str) -> Iterator[IO[bytes]]:
    """Open a file, and turn a failure to decode it into a refusal that names it."""
    try:
        with open_file() as file:
            yield file
    except UnreadableError as error:
        raise RefusalError(f"{name} {error}.") from error
