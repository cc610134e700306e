"""`run.json`, which lies in a model's folder of outputs and says how they were made."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath
from typing import IO, Any

from editrank.cases.benchmark import Benchmark
from editrank.cases.layout import RUN_FILE
from editrank.errors import InputError, RefusalError
from editrank.media.decode import UnreadableError
from editrank.outputs.bundles import Bundle, Member
from editrank.outputs.report import ModelReport

FILE_NAME = RUN_FILE
#: The longest text that an entry's settings may have.
_MOST_CHARACTERS = 2000
_MOST_BYTES = 10_000_000
#: No real price, time or count is larger, and sums of such numbers stay finite.
MOST_AMOUNT = 1e15


@dataclass(frozen=True)
class Price:
    """What the user pays a host, in US dollars."""

    edit: float | None = None
    #: For a million of what the host counts, by that count's name, such as `output_tokens`.
    per_million: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for amount in [0 if self.edit is None else self.edit, *self.per_million.values()]:
            if isinstance(amount, bool) or not isinstance(amount, int | float) or not 0 <= amount <= MOST_AMOUNT:
                raise InputError(f"A price must be a number of dollars, such as 0.04, and not {amount!r}.")

    @property
    def is_given(self) -> bool:
        return self.edit is not None or bool(self.per_million)

    def cost_of(self, usage: Mapping[str, float]) -> float | None:
        """The cost of one edit. It is not known if the host left out a count that has a price."""
        if not self.is_given or self.per_million.keys() - usage.keys():
            return None
        return (self.edit or 0) + sum(usage[name] * price for name, price in self.per_million.items()) / 1e6


@dataclass
class RunRecord:
    """Which cases a folder's outputs answer, and with which settings they were made."""

    benchmark: str
    #: The hash of the benchmark's cases.
    digest: str
    #: Such as the model, the seed and the number of steps.
    settings: dict[str, Any] = field(default_factory=dict)
    #: For each output that the model failed to make, by its path in the model's folder, the error.
    errors: dict[str, str] = field(default_factory=dict)
    #: The hash by which the model is known again, such as that of its code. It is empty if there is none.
    model_digest: str = ""
    #: Whether outputs were kept on the caller's word alone, since the last time that all of them were checked.
    may_be_mixed: bool = False
    #: For each language, the hash of what the model was given.
    inputs: dict[str, str] = field(default_factory=dict)
    #: For a folder of photographs, the instructions that each was given, so that `score` needs no flag for them.
    instructions: list[str] = field(default_factory=list)
    #: For such a folder, the hash of each case's photograph and instruction, by the case's name.
    photographs: dict[str, str] = field(default_factory=dict)
    format: int = 1
    price: Price = field(default_factory=Price)
    #: For a further run of a model, the folder of its first run, which is the model's name. A first run has none.
    run_of: str = ""
    #: The seed that tells this run from the model's others. A run that was asked for none has None.
    seed: int | None = None
    #: False if the model takes no seed, so that its runs are plain repeats.
    seeded: bool = True

    def is_for_other_cases(self, benchmark: Benchmark) -> bool:
        if self.photographs and benchmark.is_photographs:  # A photograph may have been added or taken away.
            digests = benchmark.photograph_digests()
            shared = digests.keys() & self.photographs.keys()
            return not shared or any(digests[name] != self.photographs[name] for name in shared)
        if benchmark.language in self.inputs:
            return self.inputs[benchmark.language] != benchmark.inputs_digest()
        return self.digest != benchmark.find_digest()

    @classmethod
    def read(cls, file: IO[bytes], name: str) -> "RunRecord":
        from pydantic import TypeAdapter

        try:
            return TypeAdapter(cls).validate_python(json.loads(file.read(_MOST_BYTES)))
        except (ValueError, RecursionError) as error:
            raise RefusalError(f"{name} is damaged, or was not written by EditRank. Move it away to go on.") from error

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), indent=1, ensure_ascii=False).encode(errors="replace") + b"\n"


def settings_in_words(settings: Mapping[str, Any]) -> str:
    """Such as "seed=0, num_inference_steps=28", for an entry's page."""
    pairs = [f"{key}={value}" for key, value in settings.items()]
    return ", ".join(pairs)[:_MOST_CHARACTERS]


def find_record(bundle: Bundle, model: ModelReport) -> RunRecord | None:
    """Read the `run.json` above a model's outputs, if there is one of ours."""
    member = find_beside_outputs(bundle, model, FILE_NAME)
    if member is None:
        return None
    try:
        with member.open() as file:
            return RunRecord.read(file, member.path)
    except (RefusalError, UnreadableError):
        return None  # Other tools write files of this name too, and those must not be published.


def find_beside_outputs(bundle: Bundle, model: ModelReport, file_name: str) -> Member | None:
    """Find the nearest file of this name in the folders above a model's outputs."""
    path = model.matched[0].path if model.matched else model.record_path
    if not path:
        return None

    members = {member.path: member for member in bundle.members}
    for folder in PurePosixPath(path).parents:
        if member := members.get(str(folder / file_name)):
            return member
    return None
