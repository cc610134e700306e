"""A rated set, whatever format it came in."""

import hashlib
import io
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean

from PIL import Image

from benchmarks.errors import RefusalError
from benchmarks.media.decode import UnreadableError, decode
from benchmarks.protocols.base import Protocol
from judging.backends.base import Medium, Request

#: A case's id and a model's name.
Key = tuple[str, str]
OVERALL = "overall"
#: What rating tables call UniEditBench's dimensions.
ALIASES = {
    "structure": "structural_fidelity",
    "instruction": "text_image_alignment",
    "alignment": "text_image_alignment",
    "background": "background_consistency",
    "quality": "naturalness",
}


@dataclass(frozen=True)
class Item:
    """One output, with what a judge needs to score it."""

    instruction: str
    source: Medium
    output: Medium
    context: Mapping[str, object] = field(default_factory=dict)

    def request(self, protocol: Protocol, question: str) -> Request:
        return Request.of(protocol, question, self.instruction, self.context, self.source, [self.output])

    def requests(self, protocol: Protocol) -> list[Request]:
        """One request for each of the protocol's questions that applies to this case."""
        return [self.request(protocol, question.key) for question in protocol.questions_for(self.context)]


@dataclass(frozen=True)
class Ranking:
    """Outputs of one case in the raters' order. A tie is only ever between two."""

    best_first: tuple[Key, ...]
    tied: bool = False


@dataclass
class RatedSet:
    name: str
    #: The outputs whose pictures are at hand.
    items: dict[Key, Item] = field(default_factory=dict)
    #: Output, then rater, then dimension.
    ratings: dict[Key, dict[str, dict[str, float]]] = field(default_factory=dict)
    rankings: list[Ranking] = field(default_factory=list)
    #: Each case's source picture. Cases of one picture are never split between fitting and scoring.
    pictures: dict[str, str] = field(default_factory=dict)

    def group(self, key: Key) -> str:
        return self.pictures.get(key[0], key[0])

    def rated(self) -> list[Key]:
        return sorted({*self.ratings, *(key for ranking in self.rankings for key in ranking.best_first)})

    def mean_ratings(self, key: Key) -> dict[str, float]:
        raters = self.ratings[key].values()
        names = {name for scores in raters for name in scores}
        return {name: fmean(scores[name] for scores in raters if name in scores) for name in sorted(names)}

    @property
    def by_people(self) -> bool:
        """Raters whose names start with "model" are models."""
        raters = {rater for given in self.ratings.values() for rater in given}
        return not any(rater.lower().startswith("model") for rater in raters)


def with_overall(scores: Mapping[str, float]) -> dict[str, float]:
    """Adds an overall score where there is none: ImagenHub's root of SC times PQ, or else the plain mean."""
    if OVERALL in scores:
        return dict(scores)
    if {"sc", "pq"} & set(scores):
        both = "sc" in scores and "pq" in scores
        return {**scores, OVERALL: math.sqrt(max(0, scores["sc"] * scores["pq"]))} if both else dict(scores)
    return {**scores, OVERALL: fmean(scores.values())}


def file_medium(path: Path) -> Medium:
    try:
        with path.open("rb") as file:
            return Medium(hashlib.file_digest(file, "sha256").hexdigest(), partial(_load, path))
    except OSError as error:
        raise RefusalError(f"{path} cannot be read: {error.strerror}.") from error


def bytes_medium(data: bytes) -> Medium:
    return Medium(hashlib.sha256(data).hexdigest(), lambda: decode(io.BytesIO(data)))


def _load(path: Path) -> Image.Image:
    try:
        with path.open("rb") as file:
            return decode(file)
    except UnreadableError as error:
        raise RefusalError(f"{path} {error}.") from error
