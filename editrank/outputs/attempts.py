"""`attempts.jsonl`, which lies beside `run.json` and has a line for each output that the model was asked for.

A line is added as each call ends, so a killed run loses none. Costs are worked out on reading, from the price in
`run.json`, so that a price can be corrected afterwards.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from editrank.cases.layout import MEDIA_FOLDER
from editrank.media.decode import UnreadableError
from editrank.outputs.bundles import Bundle, normalise_path
from editrank.outputs.report import ModelReport, Target
from editrank.outputs.run_facts import Cause
from editrank.outputs.run_record import MOST_AMOUNT, Price, RunRecord, find_beside_outputs, find_record

FILE_NAME = "attempts.jsonl"
#: An upload may be a stranger's, so only this much of the file is read.
_MOST_LINES = 250_000
_MOST_LINE_BYTES = 20_000
_MOST_BYTES = 100_000_000


@dataclass(frozen=True)
class Attempt:
    """One call of the model."""

    #: The output's path in the model's folder.
    output: str
    outcome: Literal["made", "refused", "error"]
    #: The model's own time, without loading and without the waits that a host asked for.
    seconds: float | None = None
    #: What the host counted, such as `output_tokens`.
    usage: dict[str, float] = field(default_factory=dict)
    #: Why there is no output.
    message: str = ""
    #: The hash of the file that was made.
    sha256: str = ""

    def __post_init__(self) -> None:
        if not all(0 <= amount <= MOST_AMOUNT for amount in [self.seconds or 0, *self.usage.values()]):
            raise ValueError("A time or a count is out of range.")

    def to_line(self) -> bytes:
        """The line break comes first, so that a line which was cut short does not spoil this one."""
        return b"\n" + json.dumps(asdict(self)).encode()


@dataclass(frozen=True)
class CaseFacts:
    """What is known of how one case's outputs were made. What is not known is None."""

    #: A case with turns has their sum. Only a case whose outputs were all made has any, since a refusal is quick.
    seconds: float | None = None
    #: In US dollars. A refusal or an error costs something only if the host reported usage for it.
    cost: float | None = None
    #: What the host counted.
    usage: dict[str, float] = field(default_factory=dict)
    cause: Cause = ""
    #: The words of the refusal or the error.
    note: str = ""

    @classmethod
    def of(cls, attempts: Sequence[Attempt | None], is_there: Sequence[bool], price: Price) -> "CaseFacts":
        """Add up the attempts at a case's outputs, given which of their files are there. None stands for no record."""
        # A file that was added or deleted afterwards is not what its attempt speaks of.
        pairs = zip(attempts, is_there, strict=True)
        attempts = [attempt if attempt and (attempt.outcome == "made") == there else None for attempt, there in pairs]

        recorded = [attempt for attempt in attempts if attempt]
        usage: Counter[str] = Counter()
        for attempt in recorded:
            usage.update(attempt.usage)

        for cause in ("refused", "error"):
            for attempt in recorded:
                if attempt.outcome == cause:
                    paid = [price.cost_of(one.usage) for one in recorded if one.outcome == "made" or one.usage]
                    return cls(None, _sum_if_known(paid) if paid else None, dict(usage), cause, attempt.message)
        if not all(is_there):
            return cls()

        seconds = _sum_if_known([attempt.seconds if attempt else None for attempt in attempts])
        cost = _sum_if_known([price.cost_of(attempt.usage if attempt else {}) for attempt in attempts])
        return cls(seconds, cost, dict(usage))


def read_attempts(lines: Iterable[bytes], record: RunRecord) -> dict[str, Attempt]:
    """The last attempt at each output, by its path in the model's folder. An earlier release recorded only errors."""
    from pydantic import TypeAdapter

    attempts = {output: Attempt(output, "error", message=message) for output, message in record.errors.items()}
    adapter = TypeAdapter(Attempt)
    for line in lines:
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

    attempts = read_attempts(_lines_beside(bundle, model), record)
    by_stem = {normalise_path(path).removesuffix(PurePosixPath(path).suffix): one for path, one in attempts.items()}

    present = {match.target: match.sha256 for match in model.matched}
    targets_by_case: dict[int, list[Target]] = defaultdict(list)
    for target in [*(match.target for match in model.matched), *model.missing]:
        targets_by_case[target.case].append(target)

    facts = {}
    for case, targets in targets_by_case.items():
        of_outputs = [_attempt_at(target, present.get(target, ""), by_stem) for target in targets]
        facts[case] = CaseFacts.of(of_outputs, [target in present for target in targets], record.price)
    return {case: known for case, known in facts.items() if known != CaseFacts()}


def _lines_beside(bundle: Bundle, model: ModelReport) -> list[bytes]:
    """The lines of a model's file. Of one that is damaged or too long there are none, since its last lines count."""
    member = find_beside_outputs(bundle, model, FILE_NAME)
    if member is None:
        return []
    try:
        with member.open() as file:
            content = file.read(_MOST_BYTES + 1)
    except UnreadableError:
        return []

    if len(content) > _MOST_BYTES or content.count(b"\n") > _MOST_LINES:
        return []
    return [line for line in content.split(b"\n") if len(line) <= _MOST_LINE_BYTES]


def _attempt_at(target: Target, sha256: str, by_stem: Mapping[str, Attempt]) -> Attempt | None:
    """Find the attempt at a target, unless the file that it made has been replaced by the one with this hash."""
    folder = f"{MEDIA_FOLDER}/{target.category}"
    with_language = by_stem.get(normalise_path(f"{folder}/{target.language}/{target.stem}"))
    attempt = with_language or by_stem.get(normalise_path(f"{folder}/{target.stem}"))
    if attempt and attempt.sha256 and sha256 and attempt.sha256 != sha256:
        return None
    return attempt


def _sum_if_known(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if len(known) == len(values) else None
