"""The interface between any judge and the code that uses it.

A judge goes through three stages. A `JudgeKind` is an entry in the list of judges. With the operator's `Options` it
makes a `JudgeSpec`, which is enough for a fingerprint. The spec loads a `Backend`, which turns each `Request` into an
`Outcome`. A backend may also implement `SharesSources`, `Concurrent`, `Explains`, `HasReference`, `Metered` or
`Remote`.
"""

import re
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from editrank.errors import RefusalError
from editrank.media.inputs import Medium
from editrank.progress import Progress
from editrank.protocols.base import Protocol, Question
from editrank.protocols.parts import Part

#: An empty name leaves the choice of the device open.
DEVICE_NAME = re.compile(r"|cpu|cuda(:\d{1,3})?")
#: Its place is inside `Options.folder`.
FEATURES_FOLDER = "features"


class JudgeUnavailableError(RefusalError):
    """This machine cannot run the judge, for a reason that has nothing to do with any one output."""


class DeviceLostError(JudgeUnavailableError):
    """The GPU has failed, perhaps because of this batch. After a CUDA error, every later call in the process fails."""


@dataclass(frozen=True)
class FeatureDisk:
    """Where the features of sources are kept between runs, and how much room they may take."""

    folder: Path
    megabytes: int


@dataclass(frozen=True)
class Options:
    """The operator's `EDITRANK_*` variables, and a folder for what a backend keeps between runs."""

    values: Mapping[str, str]
    folder: Path

    def number(self, name: str) -> int | None:
        """Read a whole number above 0. Returns None if the variable is not set."""
        value = self.values.get(name)
        if value is None:
            return None
        if not value.isdecimal() or int(value) < 1:
            raise JudgeUnavailableError(f"{name} must be a whole number above 0, not '{value}'.")
        return int(value)

    def path(self, name: str) -> Path | None:
        """Read a path. Returns None if the variable is not set."""
        return Path(self.values[name]).expanduser() if name in self.values else None

    def device(self) -> str:
        """Read the device that a large judge runs on. Returns "" if the choice is left to the judge."""
        value = self.values.get("EDITRANK_DEVICE", "")
        if not DEVICE_NAME.fullmatch(value):
            raise JudgeUnavailableError(f"The device must be cpu, cuda or cuda:N, not '{value}'.")
        return value

    def feature_disk(self) -> FeatureDisk | None:
        """Read the room for the features of sources. Returns None if the operator gives them none."""
        if self.values.get("EDITRANK_FEATURE_DISK_MB") == "0":
            return None
        return FeatureDisk(self.folder / FEATURES_FOLDER, self.number("EDITRANK_FEATURE_DISK_MB") or 2000)

    def choice(self, name: str, *allowed: str) -> str:
        """Read one of the allowed values. The first is the default."""
        value = self.values.get(name, allowed[0])
        if value not in allowed:
            raise JudgeUnavailableError(f"{name} must be {' or '.join(allowed)}, not '{value}'.")
        return value


@dataclass(frozen=True)
class Request:
    """One question for the judge, about one case and its output."""

    protocol: Protocol
    question: Question
    instruction: str
    #: The case's other fields that the question reads, such as captions.
    context: Mapping[str, object]
    source: Medium
    #: One output, or two for a question about a pair.
    outputs: tuple[Medium, ...]
    #: The further pictures that the question sees, each with its role. See `JudgeKind.sees_pictures`.
    pictures: tuple[tuple[str, Medium], ...] = ()
    #: In a later turn, the instructions of the earlier ones. `source` is then the last turn's output.
    earlier: tuple[str, ...] = ()
    #: Which of the case's calls this is. A backend has no use for it.
    part: Part | None = None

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
        """Make a request that holds only the text that this question may see. `question` is the question's key."""
        definition = protocol.question(question)
        context = {field.key: extras[field.key] for field in definition.reads if field.key in extras}
        visible_instruction = instruction if definition.sees_task else ""
        return cls(protocol, definition, visible_instruction, context, source, tuple(outputs))

    def pictures_of(self, role: str) -> list[Medium]:
        return [medium for picture_role, medium in self.pictures if picture_role == role]

    @property
    def shown(self) -> tuple[Medium, ...]:
        """What the judge may look at, in order."""
        return (self.source, *self.outputs) if self.question.sees_task else self.outputs

    @property
    def shown_in_full(self) -> tuple[Medium, ...]:
        """The same, with the further pictures before the outputs. So the first reference is the second picture."""
        further = [medium for _, medium in self.pictures]
        return (self.source, *further, *self.outputs) if self.question.sees_task else (*further, *self.outputs)


@dataclass(frozen=True)
class Scored:
    """The judge's score for each dimension of a question."""

    scores: dict[str, float]
    #: The judge's own words, where it wrote any.
    reply: str = ""
    #: The standard deviation of each score's distribution, where the readout has one.
    score_std: dict[str, float] = field(default_factory=dict)
    #: The reasons in all replies about a whole output. The answer to one request has only its `reply`.
    reasons: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Failed:
    """The judge gave no score. This is never stored as a verdict."""

    reason: str
    #: Another try would fail in the same way, so none is made until a person asks for it.
    final: bool = False


@dataclass(frozen=True)
class Unreadable(Failed):
    """An edit has no score because one of its files cannot be decoded. The judge is not at fault."""


Outcome = Scored | Failed


class Backend(typing.Protocol):
    """A loaded judge."""

    @property
    def batch_size(self) -> int:
        """How many requests it likes to get in one call of `judge`."""

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        """Return one outcome for each request, in order. All requests share one protocol."""


@typing.runtime_checkable
class SharesSources(typing.Protocol):
    """A backend that is quicker when a batch holds several models' outputs for one case."""

    shares_sources: bool


@typing.runtime_checkable
class Concurrent(typing.Protocol):
    """A backend that gains nothing from a batch. Several threads may call it at once, with one request each."""

    #: How many calls it should have at once.
    concurrency: int


@typing.runtime_checkable
class Explains(typing.Protocol):
    """A backend that can be asked why."""

    def explain(self, request: Request, scores: Mapping[str, float]) -> str:
        """Say why the output got these scores. Returns "" if the judge gave no reason."""


@typing.runtime_checkable
class HasReference(typing.Protocol):
    """A backend with a fast path that can be checked against a plain one."""

    def reference(self, request: Request) -> Outcome:
        """Return what `judge` should give, worked out in the library's plainest way."""

    def peak_memory(self) -> int:
        """Return the most bytes used so far on the device that holds the model."""


@dataclass(frozen=True)
class Bill:
    """What some calls to a server have used and cost."""

    tokens_in: int = 0
    tokens_out: int = 0
    dollars: float = 0.0

    @classmethod
    def priced(cls, tokens_in: int, tokens_out: int, prices: tuple[float, float]) -> "Bill":
        """Make the bill for these tokens. `prices` are in dollars for a million tokens, in and out."""
        price_in, price_out = prices
        dollars = (tokens_in * price_in + tokens_out * price_out) / 1e6
        return cls(tokens_in, tokens_out, dollars)

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(self.tokens_in + other.tokens_in, self.tokens_out + other.tokens_out, self.dollars + other.dollars)


@typing.runtime_checkable
class Metered(typing.Protocol):
    """A backend whose model somebody else serves, perhaps for money."""

    @property
    def served_by(self) -> set[str]:
        """The models that have answered this thread's latest batch, as the server names them."""

    def check_cap(self, spent: Bill) -> None:
        """Raise JudgeUnavailableError if `spent` has reached the operator's spending cap."""

    def take_bill(self) -> Bill:
        """Return what all threads have used since the last call."""


class CalledServer(typing.Protocol):
    """The server that a backend calls. Another server may have another model under the same name."""

    #: A hash of the server's address.
    address_digest: str
    #: Whether the operator vouches that this address serves the same model as the earlier ones.
    address_accepted: bool
    #: What the names of its environment variables start with.
    settings_prefix: str


@typing.runtime_checkable
class Remote(CalledServer, typing.Protocol):
    """A backend that calls a server."""

    def check(self, protocol: Protocol) -> Outcome:
        """Send one small, harmless request. Raises JudgeUnavailableError unless the server replies to it."""


class JudgeSpec(typing.Protocol):
    """A judge before it is loaded. Making and describing one imports no torch; equal specs load equal judges."""

    def describe(self, protocol: Protocol) -> dict[str, object]:
        """Return everything that can change a score, as JSON. The fingerprint is its hash."""

    def load(self, progress: Progress) -> Backend:
        """Download what is needed and load the judge. Raises JudgeUnavailableError if this machine cannot run it."""


@dataclass(frozen=True)
class JudgeKind:
    """What a backend module lists under each name in its `JUDGES`."""

    #: One sentence for visitors: what the judge is and how far to trust it.
    about: str
    #: Makes its spec from the operator's variables.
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
    #: Its model is loaded on this machine with torch, which the light install lacks.
    needs_torch: bool = False
    #: A worker without a CUDA GPU leaves its work to others, unless it is told to take it.
    wants_gpu: bool = False
    #: Under these protocols, this judge's name is an alias of another judge. The values are those judges' names.
    stands_for: Mapping[str, str] = field(default_factory=dict)
    #: What it is known to be bad at, one sentence each. Its page lists them.
    limits: tuple[str, ...] = ()
    #: Its backend looks at `Request.pictures`. A judge that does not is refused for cases with references.
    sees_pictures: bool = False
    #: It has no model, and so serves only the protocols whose questions are all metrics.
    only_metrics: bool = False
    #: Its backend implements `forms.FillsForms`, and so can propose and verify cases.
    writes: bool = False
    #: The keys of the protocols under which it looks at `Request.pictures`, if it does not under all.
    sees_pictures_under: frozenset[str] = frozenset()

    def sees_pictures_in(self, protocol: Protocol) -> bool:
        return self.sees_pictures or protocol.key in self.sees_pictures_under

    def serves(self, protocol: Protocol) -> bool:
        """Whether this judge can be chosen for the protocol."""
        if self.only_metrics:
            return all(question.metric for question in protocol.questions)
        if self.protocols is None:
            return not protocol.own_judge
        return protocol.key in self.protocols or protocol.key in self.stands_for


@dataclass(frozen=True)
class JudgeFacts:
    """What results and reports say of their judge."""

    name: str
    #: Two scores can be compared only if this is the same.
    fingerprint: str
    protocol: Protocol
    #: How far to trust it, in whole sentences.
    trust: str = ""
    #: The starts of the hashes of the source pictures that it was trained on.
    trained_on: frozenset[str] = frozenset()
    #: The model that an endpoint is asked for. It is empty for other judges, whose names say what they are.
    model: str = ""
    #: Its name in a paper's tables. It is empty unless its model, prompt and settings are all the paper's.
    published_as: str = ""
    #: What the fingerprint is the hash of.
    description: Mapping[str, typing.Any] = field(default_factory=dict, compare=False, repr=False)


def full_judge_name(name: str, fingerprint: str, model: str, *, reworded: bool) -> str:
    """A judge's name with its model and fingerprint, for readers who do not know a site's judges."""
    short = f"{name} {fingerprint[:12]}"
    full = f"{model} ({short})" if model else short
    return f"{full}, with this site's own prompt" if reworded else full


def asked_model(description: Mapping[str, object]) -> str:
    """The model that the judge with this description asks an endpoint for. It is empty for other judges."""
    return str(description.get("model", "")) if description.get("backend") == "endpoint" else ""


def local_model(name: str, description: Mapping[str, typing.Any]) -> str:
    """Name a judge that asks no endpoint for a paper's readers, to whom the name of its weights says more than ours."""
    base = description.get("base")
    repository = base.get("repo") if isinstance(base, dict) else None
    if not repository:
        return name

    is_tuned = description.get("adapter") or description.get("checkpoint")
    return f"{name} (tuned from {repository})" if is_tuned else str(repository)
