"""`attempts.jsonl`, which lies beside `run.json` and has a line for each output that the model was asked for.

A line is added as each call ends, so a killed run loses none. Costs are worked out on reading, from the price in
`run.json`, so that a price can be corrected afterwards.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath
from typing import IO, Annotated, Literal

from annotated_types import Interval

from editrank.cases.layout import MEDIA_FOLDER
from editrank.outputs.bundles import Bundle, normalise_path
from editrank.outputs.report import ModelReport, Target
from editrank.outputs.run_record import Price, RunRecord, find_beside_outputs, find_record

FILE_NAME = "attempts.jsonl"
_MOST_BYTES = 100_000_000

#: Why the model made no output. It is empty if it made one, or if nothing is known.
Cause = Literal["", "refused", "error"]
_Amount = Annotated[float, Interval(ge=0, le=1e15)]


@dataclass(frozen=True)
class Attempt:
    """One call of the model."""

    #: The output's path in the model's folder.
    output: str
    outcome: Literal["made", "refused", "error"]
    #: The model's own time, without loading and without the waits that a host asked for.
    seconds: _Amount | None = None
    #: What the host counted, such as `output_tokens`.
    usage: dict[str, _Amount] = field(default_factory=dict)
    #: Why there is no output.
    message: str = ""

    def to_line(self) -> bytes:
        """The line break comes first, so that a line which was cut short does not spoil this one."""
        return b"\n" + json.dumps(asdict(self)).encode()


@dataclass(frozen=True)
class CaseFacts:
    """What is known of how one case's outputs were made. What is not known is None."""

    #: For one edit, so a case with turns has their mean. Only outputs that were made count, since a refusal is quick.
    seconds: float | None = None
    #: In US dollars, for one edit likewise.
    cost: float | None = None
    #: What the host counted for the whole case.
    usage: dict[str, float] = field(default_factory=dict)
    cause: Cause = ""
    #: The words of the refusal or the error.
    note: str = ""

    @classmethod
    def of(cls, attempts: Sequence[Attempt], price: Price) -> "CaseFacts":
        """Add up the attempts of a case's outputs, which are in the order of its turns."""
        made = [attempt for attempt in attempts if attempt.outcome == "made"]
        seconds = _mean([attempt.seconds for attempt in made])
        cost = _mean([price.cost_of(attempt.usage) for attempt in made])

        usage: Counter[str] = Counter()
        for attempt in attempts:
            usage.update(attempt.usage)

        for cause in ("refused", "error"):
            for attempt in attempts:
                if attempt.outcome == cause:
                    return cls(seconds, cost, dict(usage), cause, attempt.message)
        return cls(seconds, cost, dict(usage))


def read_attempts(file: IO[bytes] | None, record: RunRecord) -> dict[str, Attempt]:
    """The last attempt at each output, by its path in the model's folder. An earlier release recorded only errors."""
    from pydantic import TypeAdapter

    attempts = {output: Attempt(output, "error", message=message) for output, message in record.errors.items()}
    adapter = TypeAdapter(Attempt)
    for line in file.read(_MOST_BYTES).splitlines() if file else ():
        try:
            attempt = adapter.validate_python(json.loads(line))
        except (ValueError, RecursionError):
            continue  # A killed run may leave half a line.
        attempts[attempt.output] = attempt
    return attempts


def find_facts(bundle: Bundle, model: ModelReport) -> dict[int, CaseFacts]:
    """The facts of a model's cases in a folder or an archive, by `Target.case`. A case without any is left out."""
    record = find_record(bundle, model)
    if record is None:
        return {}

    if member := find_beside_outputs(bundle, model, FILE_NAME):
        with member.open() as file:
            attempts = read_attempts(file, record)
    else:
        attempts = read_attempts(None, record)
    by_stem = {normalise_path(path).removesuffix(PurePosixPath(path).suffix): one for path, one in attempts.items()}

    present = {match.target for match in model.matched}
    by_case: dict[int, list[Attempt]] = defaultdict(list)
    for target in sorted(present | set(model.missing), key=lambda target: (len(target.slot), target.slot)):
        attempt = _attempt_at(target, by_stem)
        # A file that was added or deleted afterwards is not what the attempt speaks of.
        if attempt and (attempt.outcome == "made") == (target in present):
            by_case[target.case].append(attempt)
    return {case: CaseFacts.of(case_attempts, record.price) for case, case_attempts in by_case.items()}


def _attempt_at(target: Target, by_stem: Mapping[str, Attempt]) -> Attempt | None:
    folder = f"{MEDIA_FOLDER}/{target.category}"
    with_language = by_stem.get(normalise_path(f"{folder}/{target.language}/{target.stem}"))
    return with_language or by_stem.get(normalise_path(f"{folder}/{target.stem}"))


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
