"""The interface between the queue and any judge."""

import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from benchmarks.errors import RefusalError
from benchmarks.protocols.base import Protocol, Question

#: Told what is happening, and how many of how many bytes are done (0 of 0 where that is unknown).
Progress = Callable[[str, int, int], None]


class JudgeUnavailableError(RefusalError):
    """This machine cannot run the judge, for a reason that has nothing to do with any one output."""


@dataclass(frozen=True)
class Options:
    """The operator's `EDITRANK_*` variables, and a folder for what a backend keeps between runs."""

    values: Mapping[str, str]
    folder: Path

    def number(self, name: str) -> int | None:
        if (value := self.values.get(name)) is None:
            return None
        if not value.isdecimal() or int(value) < 1:
            raise JudgeUnavailableError(f"{name} must be a whole number above 0, not '{value}'.")
        return int(value)


@dataclass(frozen=True)
class Medium:
    """A picture, decoded only when a backend wants its pixels."""

    sha256: str
    load: Callable[[], Image.Image]


@dataclass(frozen=True)
class Request:
    protocol: Protocol
    question: Question
    instruction: str
    context: Mapping[str, object]
    source: Medium
    outputs: tuple[Medium, ...]


@dataclass(frozen=True)
class Scored:
    scores: dict[str, float]
    #: The judge's own words, where it wrote any.
    reply: str = ""


@dataclass(frozen=True)
class Failed:
    """The judge gave no score. This is never stored as a verdict."""

    reason: str


Outcome = Scored | Failed


class Backend(typing.Protocol):
    @property
    def batch_size(self) -> int: ...

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        """One outcome for each request, in order. All requests share one protocol."""


class JudgeSpec(typing.Protocol):
    """A judge before it is loaded. Making and describing one imports no torch; equal specs load equal judges."""

    def serves(self, protocol: Protocol) -> bool: ...

    def describe(self, protocol: Protocol) -> dict[str, object]:
        """Everything that can change a score, as JSON. The fingerprint is its hash."""

    def load(self, progress: Progress) -> Backend: ...


@dataclass(frozen=True)
class JudgeKind:
    """What a backend module lists under each name in its `JUDGES`."""

    #: One sentence for visitors: what the judge is and how far to trust it.
    about: str
    make: Callable[[Options], JudgeSpec]
    #: A file of measurements that came with the judge. They count only for the fingerprint that it names.
    card: Path | None = None
    #: The starts of the hashes of the source pictures that it was trained on, where we trained it.
    trained_on: frozenset[str] = frozenset()
