"""`run.json`, which lies in a model's folder of outputs and says how they were made."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath
from typing import IO, Any

from editrank.cases.benchmark import Benchmark
from editrank.errors import RefusalError
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import ModelReport

FILE_NAME = "run.json"
#: The longest text that an entry's settings may have.
_MOST_CHARACTERS = 2000
_MOST_BYTES = 10_000_000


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
    format: int = 1

    def is_for_other_cases(self, benchmark: Benchmark) -> bool:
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


def recorded_settings(bundle: Bundle, model: ModelReport) -> str:
    """The settings with which a model's outputs were made, in words. Empty if they are not recorded."""
    record = find_record(bundle, model)
    return settings_in_words(record.settings) if record else ""


def find_record(bundle: Bundle, model: ModelReport) -> RunRecord | None:
    """Read the `run.json` above a model's outputs, if there is one of ours."""
    if not model.matched:
        return None

    members = {member.path: member for member in bundle.members}
    for folder in PurePosixPath(model.matched[0].path).parents:
        member = members.get(str(folder / FILE_NAME))
        if member is None:
            continue
        try:
            with member.open() as file:
                return RunRecord.read(file, member.path)
        except RefusalError:
            return None  # Other tools write files of this name too, and those must not be published.
    return None
