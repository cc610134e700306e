"""The vocabulary in which a protocol is written."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from benchmarks.errors import RefusalError
from benchmarks.media.facts import Kind


@dataclass(frozen=True)
class Scale:
    low: int
    high: int

    def __str__(self) -> str:
        return f"{self.low} to {self.high}"

    def share(self, score: float) -> float:
        return (score - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Dimension:
    """One thing that is scored. `asks`, `guide`, `worst` and `best` are its rubric."""

    key: str
    label: str
    asks: str
    worst: str = ""
    best: str = ""
    guide: str = ""
    #: An admin's own words, which a judge is given in place of the rubric.
    prompt: str = ""

    def wording(self, scale: Scale) -> str:
        ends = f"Give a score from {scale.low} ({self.worst}) to {scale.high} ({self.best})."
        return self.prompt or " ".join(filter(None, (self.asks, self.guide, ends)))


@dataclass(frozen=True)
class Field:
    """Something that a case may have besides its instruction and source."""

    key: str
    label: str
    kind: Literal["text", "list", "flag"] = "text"

    @property
    def slug(self) -> str:
        """A subset's name in addresses and JSON."""
        return self.label.lower()


@dataclass(frozen=True)
class Question:
    """One call to a judge, which answers it with a score for each of its dimensions."""

    key: str
    dimensions: tuple[Dimension, ...]
    #: False shows the judge the output alone, with no source and no instruction.
    sees_task: bool = True
    #: The fields of a case that the judge is told.
    reads: tuple[Field, ...] = ()
    #: It is asked only of the cases that have this field.
    needs: Field | None = None
    #: It is asked of the cases that take two outputs. Every other question is asked of those that take one.
    of_pair: bool = False
    #: Where set, only the lowest of the answers counts, as this dimension.
    lowest_as: Dimension | None = None

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dimension.key for dimension in self.dimensions)

    @property
    def reported(self) -> tuple[Dimension, ...]:
        return (self.lowest_as,) if self.lowest_as else self.dimensions

    def report(self, answers: Mapping[str, float]) -> dict[str, float]:
        scores = {key: answers[key] for key in self.keys}
        return {self.lowest_as.key: min(scores.values())} if self.lowest_as else scores


@dataclass(frozen=True)
class Arithmetic:
    """How scored cases add up. By default every case weighs the same, and so does every dimension."""

    #: The rule in a sentence, for visitors.
    words: str
    #: The overall score is the mean of each case's geometric mean, and not that of the dimensions' means.
    geometric: bool = False
    #: Every category weighs the same, whatever its number of cases.
    macro: bool = False
    #: Totals run from 0 to 100.
    percent: bool = False
    #: Accuracy is the share of flawless cases among those that have this dimension.
    accuracy_among: str = ""
    #: False where the authors' script gives no figure at all once an output is missing.
    authors_drop_missing: bool = True


@dataclass(frozen=True)
class CaseScores:
    """A case's scores by dimension, or None where it has no usable output."""

    category: str
    scores: Mapping[str, float] | None
    #: The dimensions that apply to the case. Empty means all.
    keys: tuple[str, ...] = ()
    #: The category that its own lies in.
    parent: str = ""


@dataclass(frozen=True)
class Summary:
    overall: float
    #: Only those that apply to at least one of the cases.
    dimensions: dict[str, float]
    count: int
    accuracy: float | None = None


@dataclass(frozen=True)
class Protocol:
    key: str
    name: str
    #: Of a judge's answers, and so of one case's scores.
    scale: Scale
    questions: tuple[Question, ...]
    arithmetic: Arithmetic
    #: The dimension that says how far the instruction was followed. Of several, each case has one.
    following: tuple[str, ...]
    medium: Kind = Kind.IMAGE
    #: Flags that mark cases which are also ranked by themselves.
    subsets: tuple[Field, ...] = ()
    #: The two instructions of a case that takes two outputs, by what follows the id in each file's name.
    routes: tuple[tuple[str, Field], ...] = ()
    #: Where the benchmark's own scripts put an output, if that differs from our layout.
    authors_layout: str = ""
    #: What a reader of the overall score should know.
    caveat: str = ""

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        """Those that pages show."""
        return tuple(dimension for question in self.questions for dimension in question.reported)

    @property
    def as_worded(self) -> tuple[Dimension, ...]:
        """The dimensions that pages show, each asking what the judge is really asked if an admin has reworded it."""
        worded = []
        for question in self.questions:
            parts = [replace(one, asks=one.prompt or one.asks) for one in question.dimensions]
            if question.lowest_as is None:
                worded += parts
            elif any(one.prompt for one in parts):
                asks = " ".join(f"({number}) {one.asks}" for number, one in enumerate(parts, 1))
                worded.append(replace(question.lowest_as, asks=f"The lowest of these answers: {asks}"))
            else:
                worded.append(question.lowest_as)
        return tuple(worded)

    @property
    def asked(self) -> tuple[Dimension, ...]:
        """Those that a judge scores."""
        return tuple(dimension for question in self.questions for dimension in question.dimensions)

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dimension.key for dimension in self.dimensions)

    @property
    def fields(self) -> tuple[Field, ...]:
        read = (field for question in self.questions for field in question.reads)
        return tuple(dict.fromkeys((*read, *(field for _, field in self.routes), *self.subsets)))

    @property
    def total_scale(self) -> Scale:
        return Scale(0, 100) if self.arithmetic.percent else self.scale

    def question(self, key: str) -> Question:
        return next(question for question in self.questions if question.key == key)

    def slots(self, extras: Mapping[str, object]) -> list[str]:
        return [slot for slot, field in self.routes if extras.get(field.key)] or [""]

    def questions_for(self, extras: Mapping[str, object]) -> tuple[Question, ...]:
        pair = len(self.slots(extras)) > 1
        return tuple(
            one for one in self.questions if one.of_pair == pair and (not one.needs or one.needs.key in extras)
        )

    def keys_for(self, extras: Mapping[str, object]) -> tuple[str, ...]:
        return tuple(one.key for question in self.questions_for(extras) for one in question.reported)

    def floor(self, keys: tuple[str, ...] = ()) -> dict[str, float]:
        """The scores of a case whose output is missing or unreadable."""
        return dict.fromkeys(keys or self.keys, float(self.scale.low))

    def with_prompts(self, prompts: Mapping[str, str]) -> "Protocol":
        """`prompts` holds an admin's wording for some of the asked dimensions."""
        if unknown := sorted(prompts.keys() - {one.key for one in self.asked}):
            raise RefusalError(f"The protocol {self.key} asks no '{unknown[0]}'.")
        questions = (
            replace(question, dimensions=tuple(replace(d, prompt=prompts.get(d.key, "")) for d in question.dimensions))
            for question in self.questions
        )
        return replace(self, questions=tuple(questions)) if prompts else self
