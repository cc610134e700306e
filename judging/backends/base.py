"""The interface between the queue and any judge."""

import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from PIL import Image

from benchmarks.errors import RefusalError
from benchmarks.hub import Progress as Progress
from benchmarks.media.decode import decode
from benchmarks.media.facts import Kind
from benchmarks.protocols.base import Protocol, Question

if typing.TYPE_CHECKING:
    from benchmarks.media.video import Clip


class JudgeUnavailableError(RefusalError):
    """This machine cannot run the judge, for a reason that has nothing to do with any one output."""


class DeviceLostError(JudgeUnavailableError):
    """After an error of CUDA's, every later call in the process fails too. The batch may be its cause."""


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

    def path(self, name: str) -> Path | None:
        return Path(self.values[name]).expanduser() if name in self.values else None

    def choice(self, name: str, *allowed: str) -> str:
        """The first is the default."""
        if (value := self.values.get(name, allowed[0])) not in allowed:
            raise JudgeUnavailableError(f"{name} must be {' or '.join(allowed)}, not '{value}'.")
        return value


@dataclass(frozen=True)
class Medium:
    """A picture or a video, decoded only when a backend wants its pixels."""

    sha256: str
    #: Gives the picture, or a video's first frame.
    load: Callable[[], Image.Image]
    clip: "Clip | None" = None

    @classmethod
    def of_file(cls, sha256: str, kind: Kind, open_file: Callable[[], AbstractContextManager[IO[bytes]]]) -> "Medium":
        def load() -> Image.Image:
            with open_file() as file:
                return decode(file)

        if kind != Kind.VIDEO:
            return cls(sha256, load)
        from benchmarks.media.video import Clip  # a machine that judges only pictures needs no PyAV

        clip = Clip(open_file)
        return cls(sha256, clip.first_frame, clip)


@dataclass(frozen=True)
class Request:
    protocol: Protocol
    question: Question
    instruction: str
    context: Mapping[str, object]
    source: Medium
    outputs: tuple[Medium, ...]

    @classmethod
    def of(
        cls,
        protocol: Protocol,
        question: str,
        instruction: str,
        extras: Mapping[str, object],
        source: Medium,
        outputs: Iterable[Medium],
    ) -> "Request":
        """Holds only the text that this question may see."""
        asked = protocol.question(question)
        context = {field.key: extras[field.key] for field in asked.reads if field.key in extras}
        return cls(protocol, asked, instruction if asked.sees_task else "", context, source, (*outputs,))

    @property
    def shown(self) -> tuple[Medium, ...]:
        """What the judge may look at, in order."""
        return (self.source, *self.outputs) if self.question.sees_task else self.outputs


@dataclass(frozen=True)
class Scored:
    scores: dict[str, float]
    #: The judge's own words, where it wrote any.
    reply: str = ""
    #: The standard deviation of each score's distribution, where the readout has one.
    doubt: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Failed:
    """The judge gave no score. This is never stored as a verdict."""

    reason: str
    #: Another try would fail in the same way, so none is made until a person asks for it.
    final: bool = False


Outcome = Scored | Failed


class Backend(typing.Protocol):
    @property
    def batch_size(self) -> int: ...

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        """One outcome for each request, in order. All requests share one protocol."""


@typing.runtime_checkable
class SharesSources(typing.Protocol):
    """A backend that is quicker when a batch holds several models' outputs for one case."""

    shares_sources: bool


@typing.runtime_checkable
class Explains(typing.Protocol):
    def explain(self, request: Request, scores: Mapping[str, float]) -> str:
        """Words on why the output got these scores. Empty if the judge gave none."""


@typing.runtime_checkable
class HasReference(typing.Protocol):
    def reference(self, request: Request) -> Outcome:
        """What `judge` should give, worked out in the library's plainest way."""

    def peak_memory(self) -> int:
        """In bytes, where the model is."""


@dataclass(frozen=True)
class Bill:
    tokens_in: int = 0
    tokens_out: int = 0
    dollars: float = 0.0

    @classmethod
    def priced(cls, tokens_in: int, tokens_out: int, prices: tuple[float, float]) -> "Bill":
        """`prices` are in dollars for a million tokens, in and out."""
        return cls(tokens_in, tokens_out, (tokens_in * prices[0] + tokens_out * prices[1]) / 1e6)

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(self.tokens_in + other.tokens_in, self.tokens_out + other.tokens_out, self.dollars + other.dollars)


@typing.runtime_checkable
class Metered(typing.Protocol):
    """A backend whose model somebody else serves, perhaps for money."""

    @property
    def served_by(self) -> set[str]:
        """Who has answered lately, as the server names them."""

    def check_cap(self, spent: Bill) -> None:
        """Raises JudgeUnavailableError once that is too much."""

    def take_bill(self) -> Bill:
        """What was used since the last call."""


@typing.runtime_checkable
class Remote(typing.Protocol):
    """A backend that calls a server. Another server may have another model under the same name."""

    #: A hash of the server's address.
    address_digest: str
    #: Whether the operator vouches that this address serves the same model as the earlier ones.
    address_accepted: bool
    #: What the names of its environment variables start with.
    settings_prefix: str

    def check(self, protocol: Protocol) -> Outcome:
        """Sends one small, harmless request. Raises JudgeUnavailableError unless the server replies to it."""


class JudgeSpec(typing.Protocol):
    """A judge before it is loaded. Making and describing one imports no torch; equal specs load equal judges."""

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
    #: The keys of the protocols that it can score under. None means any, from the protocol's own rubric.
    protocols: frozenset[str] | None = None
    #: Its scores only show that the site works, and every board that uses it says so.
    demonstration: bool = False
    #: Its backend can be asked why.
    explains: bool = False
    #: A worker without a CUDA GPU leaves its work to others, unless it is told to take it.
    wants_gpu: bool = False
    #: By protocol, the other judge that this name means there.
    stands_for: Mapping[str, str] = field(default_factory=dict)

    def serves(self, protocol: Protocol) -> bool:
        return self.protocols is None or protocol.key in self.protocols or protocol.key in self.stands_for
