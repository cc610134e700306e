"""The `Judge` that callers hold, and the `Score` that it gives. A subclass says how its verdicts are made."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from statistics import fmean, geometric_mean
from typing import Any, Literal, overload

from editrank.errors import InputError, JudgeError
from editrank.evaluation.edits import Edit, as_batch, checked_task, make_edit, zip_batches
from editrank.hashing import digest
from editrank.judges.base import Failed, JudgeFacts, JudgeSpec, Outcome, Scored, Unreadable
from editrank.judges.scoring import CountProgress, Workload, request_key
from editrank.judges.verdicts import MemoryStore, VerdictStore, kept_until_done
from editrank.judges.vlm import published_evaluator
from editrank.media.inputs import MediaLike, as_media
from editrank.protocols import logistic
from editrank.protocols.arithmetic import OVERALL, STRICT, metric_values
from editrank.protocols.base import REFERENCE, CaseDetails, Protocol
from editrank.protocols.fields import missing_answers
from editrank.text import fold_name

logger = logging.getLogger(__name__)

#: A source, an output and an instruction. A dictionary of the case's other fields may follow.
Triple = Sequence[Any]
#: How many edits are prepared at a time. This bounds the memory that a long list takes.
CHUNK = 64


@dataclass(frozen=True)
class Score:
    """The scores of one edit, on the scale of the judge's protocol. A reward model gives its raw rewards instead."""

    overall: float
    #: The overall score, counted only as far as the instruction was followed. A raw reward stays as it is.
    strict: float
    dimensions: dict[str, float]
    #: The judge's own standard deviation for each dimension, where it has one. A reward model also has "overall".
    sigma: dict[str, float] = field(default_factory=dict)
    #: The dimensions as a board shows them. They differ from `dimensions` only for a reward model.
    on_board: dict[str, float] = field(default_factory=dict, repr=False)
    #: The judge's own words by dimension, with "" for a text about no single one. It is empty if the judge gave none.
    reasons: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, protocol: Protocol, scored: Scored, values: Mapping[str, float]) -> "Score":
        """One edit's score, from its scores on the protocol's scale and their `metric_values`."""
        scores = dict(scored.scores)
        sigma = {key: value for key, value in scored.score_std.items() if key in scores}
        if not protocol.arithmetic.logistic:
            return cls(values[OVERALL], values[STRICT], scores, sigma, scores, scored.reasons)

        scale = protocol.scale
        rewards = logistic.to_rewards(scores, scale)
        reward = fmean(rewards.values())

        sigma = {key: value / logistic.slope(scores[key], scale) for key, value in sigma.items()}
        if sigma and min(sigma.values()) > 0:
            sigma["overall"] = geometric_mean(sigma.values())  # EditReward averages its heads' logarithms.
        return cls(reward, reward, rewards, sigma, scores, scored.reasons)

    def as_rewards(self, protocol: Protocol) -> dict[str, float]:
        """The strict score, the overall score and each dimension, from 0 to 1 as trainers expect."""
        scale = protocol.scale
        values = {**self.dimensions, "overall": self.overall, "strict": self.strict}
        if protocol.arithmetic.logistic:
            values = {key: logistic.to_score(value, scale) for key, value in values.items()}
        return {key: min(1.0, max(0.0, scale.share(value))) for key, value in values.items()}


class Judge(ABC):
    """A judge under one protocol. Get one from `load_judge`. Several threads may share it."""

    #: Whether its model looks at a case's references, mask and target. A metric does so beside any judge.
    sees_pictures = True
    #: A hash of the address that it calls, if any.
    address_digest = ""
    #: The calls that `outcomes_of` has made, with retries and checks for drift. A served judge hides those two.
    calls_made = 0

    def __init__(self, facts: JudgeFacts) -> None:
        self.facts = facts
        self.name = facts.name
        self.fingerprint = facts.fingerprint
        self.protocol = facts.protocol
        self._warnings_given: set[str] = set()

    def __repr__(self) -> str:
        return f"<Judge {self.name} under {self.protocol.key}, fingerprint {self.fingerprint[:12]}>"

    @property
    def served_by(self) -> str | None:
        """The model that a host has answered as. It is empty before its first answer, and None without a host."""
        return None

    @property
    def concurrency(self) -> int:
        """How many calls it makes at once. That is 1 unless its model is hosted, and loaded."""
        return 1

    @property
    def spec(self) -> JudgeSpec | None:
        """What this process loads it from. It is None for a judge that another process serves."""
        return None

    def drift_check_calls(self, calls: int) -> int:
        """Say how many calls the checks for drift will likely add to a run of so many."""
        return 0

    def count_in_doubt(self, edits: Iterable[Edit]) -> int:
        """Count the edits that it may have judged after it drifted. That is 0 unless a drift has been found."""
        return 0

    def load(self) -> None:  # noqa: B027
        """Load the model now. Otherwise that waits until a verdict is missing."""

    def score(self, source: MediaLike, output: MediaLike, instruction: str | Sequence[str], **fields: object) -> Score:
        """Score one edit. Raises `JudgeError` if the judge fails.

        A picture is a path, a file's bytes, a PIL image, a NumPy array or a torch tensor. `fields` are those that the
        protocol reads, such as `reasoning_points`, and the case's `references`, `mask`, `target` and `category`.
        For several turns, give a list of instructions and a list of outputs.
        """
        edit = self.prepare(source, output, instruction, fields)
        [outcome] = self.judge_edits([edit])
        return self._raising(outcome)

    @overload
    def score_many(
        self, triples: Iterable[Triple], /, *lists: Any, on_failure: Literal["raise"] = ...
    ) -> list[Score]: ...

    @overload
    def score_many(
        self, triples: Iterable[Triple], /, *lists: Any, on_failure: Literal["mark"]
    ) -> list[Score | Failed]: ...

    def score_many(self, triples: Iterable[Triple], /, *lists: Any, on_failure: str = "raise") -> list[Any]:
        """Score many edits in batches, and return their scores in order.

        Give (source, output, instruction) triples, or three lists: the sources, the outputs and the instructions.
        With `on_failure="mark"`, an edit that cannot be scored gets a `Failed` in place of its score.

        If it is stopped, a hosted judge's answers are kept for the next call that starts with the same edit.
        """
        if on_failure not in ("raise", "mark"):
            raise InputError(f"on_failure must be 'raise' or 'mark', not {on_failure!r}.")
        if lists:
            if len(lists) != 2:
                raise InputError("Give one list of triples, or three lists: sources, outputs and instructions.")
            triples = zip_batches(sources=triples, outputs=lists[0], instructions=lists[1])

        edits = self._edits_of(triples)
        first = next(edits, None)
        if first is None:
            return []

        results: list[Score | Failed] = []
        with self._store_for_list(first) as store:
            for outcome in self._judge_in_order(chain([first], edits), store, until_failure=on_failure == "raise"):
                place = f" on item {len(results)}"
                results.append(outcome if on_failure == "mark" else self._raising(outcome, place))
        return results

    def _store_for_list(self, first: Edit) -> AbstractContextManager[VerdictStore | None]:
        """Only a hosted judge's answers are paid for, so only they get a store."""
        if self.served_by is None:
            return nullcontext()

        keys = [request_key(self.fingerprint, request) for request in first.requests(self.protocol)]
        return kept_until_done(self.facts, digest([self.address_digest, keys]))

    def _judge_in_order(
        self, edits: Iterator[Edit], store: VerdictStore | None, *, until_failure: bool
    ) -> Iterator[Score | Failed]:
        """Judge any number of edits in bounded memory. With `until_failure`, those after a failure may be left out."""
        while chunk := list(islice(edits, CHUNK)):
            yield from self._as_scores(self.outcomes_of(chunk, store)) if store else self.judge_edits(chunk)

    def rank(self, source: MediaLike, outputs: Iterable[MediaLike], instruction: str, **fields: object) -> list[int]:
        """Return the indices of several outputs for one source, best first by the strict score."""
        source_media = as_media(source, "The source", self.protocol.medium)
        triples = [(source_media, output, instruction, fields) for output in as_batch(outputs, "outputs")]

        scores = self.score_many(triples)
        return sorted(range(len(scores)), key=lambda index: (-scores[index].strict, -scores[index].overall))

    def for_benchmark(self, protocol: Protocol) -> "Judge":
        """This judge under a benchmark's protocol, if it can take that and was not told to use another."""
        return self

    def prepare(
        self, source: MediaLike, output: MediaLike, instruction: object, fields: Mapping[str, object], place: str = ""
    ) -> Edit:
        """Make an edit of a caller's arguments, and warn of those that cannot change its score."""
        edit = make_edit(self.protocol, source, output, instruction, fields, place=place)

        notices = [*edit.notices, *self.check_pictures(edit.fields, edit.details), *self._unused_texts(edit)]
        notices += self._unasked_dimensions(edit)
        if answers := missing_answers(self.protocol, [(edit.fields, edit.details)]):
            notices.append(f"For an edit without its answer in {answers}, the judge must work out the right result.")
        for notice in notices:
            self.warn_once(notice)
        return replace(edit, notices=tuple(notices))

    def check_pictures(self, fields: Mapping[str, object], details: CaseDetails[Any]) -> list[str]:
        """Refuse references that this judge cannot see. Warn of any other unseen picture, and return those warnings."""
        if REFERENCE in details.roles and not self.sees_pictures:
            raise InputError(f"{self.name} cannot see reference pictures. Choose smolvlm, qwen3-vl-4b or an endpoint.")

        seen_roles: set[str] = set()
        for question in self.protocol.questions_for(fields, details):
            if question.metric or self.sees_pictures:
                seen_roles.update(question.shown_roles)

        warnings = [self._scores_without(f"the {role}") for role in sorted(details.roles - seen_roles)]
        for warning in warnings:
            self.warn_once(warning)
        return warnings

    def warn_once(self, warning: str) -> None:
        """A training loop would otherwise print the same line at every step."""
        if warning not in self._warnings_given:
            self._warnings_given.add(warning)
            logger.warning("%s", warning)

    def judge_edits(self, edits: Sequence[Edit]) -> list[Score | Failed]:
        """Return a score or a failure for each edit, in order. Nothing is remembered."""
        return self._as_scores(self.outcomes_of(edits, MemoryStore()))

    def _as_scores(self, outcomes: Sequence[Outcome]) -> list[Score | Failed]:
        scores = [{} if isinstance(outcome, Failed) else outcome.scores for outcome in outcomes]
        return [
            outcome if isinstance(outcome, Failed) else Score.of(self.protocol, outcome, values)
            for outcome, values in zip(outcomes, metric_values(self.protocol, scores), strict=True)
        ]

    def workload(self, edits: Iterable[Edit], store: VerdictStore) -> Workload:
        """Find out which of the questions about these edits the store has verdicts for."""
        return Workload(self.fingerprint, [edit.requests(self.protocol) for edit in edits], store)

    @abstractmethod
    def outcomes_of(
        self, edits: Sequence[Edit], store: VerdictStore, progress: CountProgress | None = None
    ) -> list[Outcome]:
        """Return each edit's scores as a board shows them, or its failure. Only what the store lacks is judged."""

    def _unused_texts(self, edit: Edit) -> list[str]:
        used_fields = {field.key for _, field in self.protocol.routes}
        used_fields.update(question.unless.key for question in self.protocol.questions if question.unless)
        for question in self.protocol.questions_for(edit.fields, edit.details):
            used_fields.update(field.key for field in question.reads)

        unused = [f"the field '{key}'" for key in sorted(edit.fields.keys() - used_fields)]
        if edit.details.categories and not self.protocol.named_categories:
            unused.append("the category")
        return [self._scores_without(what) for what in unused]

    def _unasked_dimensions(self, edit: Edit) -> list[str]:
        """Name the dimensions that drop out of the total for want of a picture, or of a category that is known."""
        known_categories = set(map(fold_name, self.protocol.named_categories))
        has_known_category = not known_categories.isdisjoint(map(fold_name, edit.details.categories))
        asked_keys = self.protocol.keys_for(edit.fields, edit.details)

        notices = []
        for question in self.protocol.questions:
            keys = " and ".join(f"'{one.key}'" for one in question.reported if one.key not in asked_keys)
            if not keys:  # Another question asks them of this edit.
                continue
            if question.needs_picture and question.needs_picture not in edit.details.roles:
                notices.append(f"An edit without a {question.needs_picture} is not scored on {keys}.")
            elif question.categories and not has_known_category:
                notices.append(f"An edit outside {', '.join(question.categories)} is not scored on {keys}.")
        return notices

    def _scores_without(self, what: str) -> str:
        return f"{self.name} scores without {what} under the protocol {self.protocol.key}."

    def _edits_of(self, triples: Iterable[Triple]) -> Iterator[Edit]:
        # A list's texts are all checked first, so that a mistake near its end does not show only after an hour.
        if isinstance(triples, Sequence):
            for index, triple in enumerate(triples):
                _, _, instruction, fields = _unpacked(triple, index)
                checked_task(self.protocol, instruction, fields, f" of item {index}")

        for index, triple in enumerate(triples):
            yield self.prepare(*_unpacked(triple, index), place=f" of item {index}")

    def _raising(self, outcome: Score | Failed, place: str = "") -> Score:
        if isinstance(outcome, Unreadable):
            raise InputError(outcome.reason)
        if isinstance(outcome, Failed):
            raise JudgeError(f"{self.name} failed{place}. {outcome.reason}")
        return outcome


def name_in_paper(description: Mapping[str, Any]) -> str:
    """A judge's name in a paper's tables. Empty unless its model, prompt and settings are all the paper's."""
    if description.get("backend") == "vlm":
        return published_evaluator(description)
    return str(description.get("published_as", ""))


def _unpacked(triple: Triple, index: int) -> tuple[Any, Any, Any, Any]:
    if not isinstance(triple, list | tuple) or len(triple) not in (3, 4):
        raise InputError(f"Item {index} must be a triple: (source, output, instruction).")

    fields = triple[3] if len(triple) == 4 else {}
    return triple[0], triple[1], triple[2], fields
