"""The vocabulary in which a protocol is written."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    low: int
    high: int

    def __str__(self) -> str:
        return f"{self.low} to {self.high}"


@dataclass(frozen=True)
class Dimension:
    """One thing that is scored. `asks`, `worst` and `best` are its rubric."""

    key: str
    label: str
    asks: str
    worst: str
    best: str


@dataclass(frozen=True)
class Question:
    """One call to a judge, which answers it with a score for each of its dimensions."""

    key: str
    dimensions: tuple[Dimension, ...]

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dimension.key for dimension in self.dimensions)


@dataclass(frozen=True)
class CaseScores:
    """A case's scores by dimension, or None where it has no usable output."""

    category: str
    scores: Mapping[str, float] | None


@dataclass(frozen=True)
class Summary:
    overall: float
    dimensions: dict[str, float]
    count: int


@dataclass(frozen=True)
class Protocol:
    key: str
    name: str
    scale: Scale
    questions: tuple[Question, ...]
    #: Fields of a case, besides its instruction and source, that a judge may read.
    context_fields: tuple[str, ...]
    #: How scored cases add up, given the dimension keys and (category, scores) pairs.
    summarise: Callable[[Sequence[str], Sequence[tuple[str, Mapping[str, float]]]], Summary]
    #: What a reader of the overall score should know.
    caveat: str = ""

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        return tuple(dimension for question in self.questions for dimension in question.dimensions)

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dimension.key for dimension in self.dimensions)

    def question(self, key: str) -> Question:
        return next(question for question in self.questions if question.key == key)

    def floor(self) -> dict[str, float]:
        """The scores of a case whose output is missing or unreadable."""
        return dict.fromkeys(self.keys, float(self.scale.low))
