"""Judging in this process, with no run and no stored outputs. It stores and reuses the same verdicts as the queue.

Only the operator's own commands judge in this way, so the daily cap of a site does not hold them.
The site does not keep these outputs, so its own drift checks cannot ask about them again. `score` therefore keeps
sentinels as the library does, and a drift that either side finds stops both.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, TypeVar

from editrank.agreement.sets import Item
from editrank.errors import RefusalError
from editrank.evaluation import judge as library
from editrank.evaluation.edits import Edit
from editrank.hashing import digest
from editrank.judges import sentinels
from editrank.judges.base import Failed, JudgeFacts, JudgeSpec, Outcome
from editrank.judges.drift import JudgeDriftedError
from editrank.judges.scoring import CountProgress, Workload
from editrank.judges.verdicts import VerdictStore
from editrank.media.facts import Kind
from editrank.protocols.arithmetic import with_overalls
from editrank.protocols.base import Protocol
from judging.models import DriftWatch, Judge, Verdict
from judging.queue.drift_checks import record_drift
from judging.queue.processes import loaded_backend
from judging.services.judges import configured_spec, known_judges
from judging.services.metering import SiteMeter, call_backend
from judging.services.report_cards import report_card
from judging.services.verdicts import DatabaseStore

#: The caller's own name for an output.
Name = TypeVar("Name", bound=Hashable)


class SiteJudge(library.Judge):
    """A judge of this site, in the form that the library takes. `protocol` is that of the benchmark to be scored."""

    def __init__(self, row: Judge, protocol: Protocol) -> None:
        kind = known_judges().get(row.name)
        facts = JudgeFacts(
            name=row.name,
            fingerprint=row.fingerprint,
            # A judge is shared by the versions that ask the same questions, and each may add them up in its own way.
            protocol=protocol.with_prompts(row.prompts) if row.has_rubric_of(protocol) else row.protocol,
            trust=report_card(row).assessment.summary,
            trained_on=kind.trained_on if kind else frozenset(),
            model=row.model_name,
            published_as=library.name_in_paper(row.description),
            description=row.description,
        )
        super().__init__(facts)

        self.row = row
        self.store = DatabaseStore(row)
        self.sees_pictures = kind is None or kind.sees_pictures_in(protocol)

    @property
    def spec(self) -> JudgeSpec:
        return configured_spec(self.name)

    def outcomes_of(
        self, edits: Sequence[Edit], store: VerdictStore, progress: CountProgress | None = None
    ) -> list[Outcome]:
        work = self.workload(edits, store)
        outcomes = _finish(self.row, work, progress, self._watch())
        self.calls_made += work.calls_made
        return outcomes

    def drift_check_calls(self, calls: int) -> int:
        watch = self._watch()
        return watch.expected_calls(calls) if watch else 0

    def _watch(self) -> sentinels.DriftWatch | None:
        if not self.row.model_name:
            return None

        # Once an admin has let the judge go on, the sentinels start afresh. The old ones would stop it again.
        resumed_at = DriftWatch.objects.filter(judge=self.row).values_list("resumed_at", flat=True).first()
        facts = replace(self.facts, fingerprint=digest([self.fingerprint, str(resumed_at)]))
        return sentinels.DriftWatch.of(facts, self.spec)


@dataclass
class JudgedItems(Generic[Name]):
    """The result of judging some outputs. Each output is either in `scores` or in `failures`."""

    #: Each output's scores by dimension, and under `overall` the protocol's overall score of that one case.
    scores: dict[Name, dict[str, float]] = field(default_factory=dict)
    #: Why the judge gave an output no scores.
    failures: dict[Name, str] = field(default_factory=dict)
    #: The time that each verdict took when it was made, which may have been before this call.
    seconds: list[float] = field(default_factory=list)


def judge_items(judge: Judge, items: Mapping[Name, Item], progress: CountProgress) -> JudgedItems[Name]:
    """Score the outputs of a rated set."""
    protocol = judge.protocol
    check_medium(protocol, items.values())

    work = Workload(judge.fingerprint, [item.requests(protocol) for item in items.values()], DatabaseStore(judge))
    outcomes = _finish(judge, work, progress)

    verdicts = Verdict.objects.only("seconds").in_bulk(list(work.keys))
    judged: JudgedItems[Name] = JudgedItems(seconds=[verdict.seconds for verdict in verdicts.values()])
    for name, outcome in zip(items, outcomes, strict=True):
        if isinstance(outcome, Failed):
            judged.failures[name] = outcome.reason
        else:
            judged.scores[name] = outcome.scores

    judged.scores = with_overalls(protocol, judged.scores)
    return judged


def check_medium(protocol: Protocol, items: Iterable[Item]) -> None:
    """Refuse pictures under a protocol for videos, and videos under one for pictures."""
    for item in items:
        kind = Kind.IMAGE if item.output.clip is None else Kind.VIDEO
        if kind != protocol.medium:
            raise RefusalError(
                f"The protocol {protocol.key} judges {protocol.medium.noun}s, and this set holds {kind.noun}s."
            )


def _finish(
    judge: Judge, work: Workload, progress: CountProgress | None, watch: sentinels.DriftWatch | None = None
) -> list[Outcome]:
    """Judge what is waiting. The judge is loaded only if some verdict is not stored yet."""
    if not work.waiting():
        return work.outcomes()
    if Judge.objects.filter(pk=judge.pk, drifted_at__isnull=False).exists():
        raise _drift_refusal(judge)

    with loaded_backend(judge) as (backend, _):
        # The files are the caller's own, so a refusal of one stops the work and reaches the person who can mend it.
        call_judge = partial(call_backend, backend, passing=RefusalError)
        judge_all = partial(watch.judge, work) if watch else work.judge
        try:
            judge_all(backend, call_judge, progress, meter=SiteMeter(judge, backend))
        except JudgeDriftedError as error:
            record_drift(judge, error.finding.describe() if error.finding else "")
            raise _drift_refusal(judge) from error
    return work.outcomes()


def _drift_refusal(judge: Judge) -> JudgeDriftedError:
    finding = DriftWatch.objects.get(judge=judge).finding
    return JudgeDriftedError(
        f"{judge.name} has drifted, so it judges nothing more as {judge.short_fingerprint}. {finding} "
        "To go on under a new fingerprint, start a new board under Drift checks in the site's admin, or set the "
        "endpoint's REVISION to a new text."
    )
