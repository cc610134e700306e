"""A judge's reasons for its scores: those that came with a verdict, and those that a worker writes on request."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from benchmarks.models import Case
from editrank.judges.base import Backend, DeviceLostError, Explains, JudgeUnavailableError
from editrank.judges.prompts.replies import reasons_in
from editrank.judges.reasons import reasons_from
from editrank.protocols.base import Protocol
from editrank.protocols.parts import parts_of
from judging.models import Explanation, Job, Judge, Run
from judging.queue import leases, policy
from judging.queue.outages import OutageError, recognising_outages
from judging.queue.processes import wake_judge_workers
from judging.services.judges import known_judges
from judging.services.metering import metered
from judging.services.verdicts import is_outdated, job_request

logger = logging.getLogger(__name__)

#: A longer explanation is cut to this many characters.
MAX_LENGTH = 8000

_CASES_A_QUERY = 500
_SAMPLED_REPLIES = 50
_WORDS = ("verdict__reply", "verdict__explanation__text")


def reasons_by_case(judge: Judge, run_id: int, cases: Sequence[Case]) -> Iterator[dict[str, str]]:
    """Yield a run's reasons about each of the cases, in their order. Nothing is withheld here."""
    for start in range(0, len(cases), _CASES_A_QUERY):
        batch = cases[start : start + _CASES_A_QUERY]
        jobs = _jobs_with_words().filter(run=run_id, case__in=[case.pk for case in batch])

        texts_by_case: dict[int, dict[tuple[str, int], str]] = defaultdict(dict)
        for case_id, question_key, number, reply, explanation in jobs.values_list("case", "question", "part", *_WORDS):
            texts_by_case[case_id][question_key, number] = _with_reasons(reply, explanation)

        for case in batch:
            texts = texts_by_case[case.pk]
            parts = parts_of(judge.protocol, case.extras, case.details) if texts else []
            yield reasons_from((part, texts.get((part.question.key, part.number), "")) for part in parts)


def has_reasons(run_ids: Collection[int]) -> bool:
    """Say whether these runs have any reasons. A judge whose first replies hold none gives none."""
    rows = _jobs_with_words().filter(run__in=run_ids).values_list(*_WORDS)
    return any(reasons_in(_with_reasons(*words)) for words in rows[:_SAMPLED_REPLIES])


def _jobs_with_words() -> QuerySet[Job]:
    return Job.objects.filter(Q(verdict__reply__gt="") | Q(verdict__explanation__text__gt=""))


def _with_reasons(reply: str, explanation: str | None) -> str:
    """Choose the text that holds a verdict's reasons. An explanation stands in for a reply that has none."""
    return explanation if explanation and not reasons_in(reply) else reply


def reasons(run: Run, case: Case) -> list[tuple[str, str]]:
    """Return the judge's reasons about one case with their labels, for those who may read everything."""
    [case_reasons] = reasons_by_case(run.judge, run.pk, [case])
    return labelled(case_reasons, run.judge.protocol)


def labelled(case_reasons: dict[str, str], protocol: Protocol) -> list[tuple[str, str]]:
    """Pair each text with the label of its dimension. That is empty if the text is about no single one."""
    labels = {dimension.key: dimension.label for dimension in (*protocol.asked, *protocol.dimensions)}
    return [(labels.get(key, ""), text) for key, text in case_reasons.items()]


def score_std(run: Run, case: Case) -> dict[str, float]:
    """Return the standard deviation of each of a case's scores, by the dimension that is shown.

    A score that is the lowest of several answers has the standard deviation of that answer. A mean over turns or
    over a checklist has none.
    """
    if case.turns:
        return {}

    rows = _answered_jobs(run, case).values_list("question", "verdict__scores", "verdict__score_std")

    std_by_dimension: dict[str, float] = {}
    for question_key, scores, stds in rows:
        question = run.judge.protocol.question(question_key)
        if question.lowest_as and stds:
            lowest_dimension = min(question.keys, key=scores.get)
            std_by_dimension[question.lowest_as.key] = stds[lowest_dimension]
        elif not question.checklist:
            std_by_dimension |= stds
    return std_by_dimension


def can_explain(judge: Judge) -> bool:
    kind = known_judges().get(judge.name)
    return kind is not None and kind.explains


def request_explanation(run: Run, case: Case) -> None:
    """Ask for an explanation of each of a case's verdicts that came without reasons.

    An explanation that the judge has failed to write gets new attempts.
    """
    for verdict_key, reply in _answered_jobs(run, case).values_list("verdict", "verdict__reply"):
        if not reasons_in(reply):
            Explanation.objects.get_or_create(verdict_id=verdict_key)
            failed = Explanation.objects.filter(pk=verdict_key, text="", attempts__gte=policy.MAX_ATTEMPTS)
            failed.update(attempts=0)

    wake_judge_workers(run.judge_id)


def is_waiting(run: Run, case: Case) -> bool:
    """Say whether an explanation about this case has been asked for and may still come."""
    verdict_keys = _answered_jobs(run, case).values("verdict")
    unwritten = Explanation.objects.filter(verdict__in=verdict_keys, text="")
    return unwritten.exclude(leases.given_up(timezone.now())).exists()


def unwritten_explanations(version_ids: Collection[int] | None = None) -> QuerySet[Explanation]:
    """Each needs a job, from which its request is rebuilt. `version_ids` is a remote worker's scope."""
    has_job = Exists(Job.objects.within(version_ids).filter(verdict=OuterRef("pk")))
    return Explanation.objects.filter(has_job, text="")


def requested_explanations(version_ids: Collection[int] | None = None) -> QuerySet[Explanation]:
    """Return the explanations that a worker can claim."""
    return unwritten_explanations(version_ids).filter(leases.claimable(timezone.now()))


def next_explanation(judge: Judge, version_ids: Collection[int] | None = None) -> Explanation | None:
    """Return the one that has waited longest."""
    waiting = requested_explanations(version_ids).filter(verdict__judge=judge)
    return waiting.select_related("verdict__judge").order_by("available_at").first()


def claim_explanation(explanation: Explanation, version_ids: Collection[int] | None = None) -> Job | None:
    """Lease an explanation, and return a job that has its request.

    Return None if another worker was quicker, or if the case has changed.
    """
    if not leases.claim(Explanation.objects.filter(pk=explanation.pk, text="", attempts=explanation.attempts)):
        return None
    explanation.attempts += 1

    jobs = Job.objects.within(version_ids).filter(verdict=explanation.pk)
    job = jobs.select_related("case__category__parent").order_by("pk").last()
    return None if job is None or is_outdated(explanation.verdict.judge, job) else job


@transaction.atomic
def store_explanation(key: str, attempt: int, text: str, token_id: int | None = None) -> None:
    """End an attempt at an explanation. The first text stands, and an empty one is a failure."""
    explanation = Explanation.objects.select_for_update().filter(pk=key, text="").first()
    if explanation is None or (not text and explanation.attempts != attempt):
        return

    explanation.text = text.replace("\0", "")[:MAX_LENGTH]
    explanation.token_id = token_id if text else None
    explanation.available_at = timezone.now()
    explanation.save()  # This sends the signal that drops the cached pages of its case.


def write_next_explanation(judge: Judge, backend: Backend) -> bool:
    """Make one attempt at the explanation that has waited longest. Return False if none is waiting."""
    explanation = next_explanation(judge)
    if explanation is None:
        return False

    job = claim_explanation(explanation)
    if job is None or not isinstance(backend, Explains):
        return True

    row = Explanation.objects.filter(pk=explanation.pk, text="")
    attempts = explanation.attempts
    try:
        with leases.giving_back_after_outage(row, attempts), leases.Renewal(row, at_most=policy.longest_batch()):
            text = _ask_why(judge, backend, job, explanation.verdict.scores)
    except DeviceLostError:
        # This explanation may be the cause, so its attempt counts.
        raise
    except JudgeUnavailableError:
        leases.give_back(row.filter(attempts=attempts))
        raise

    store_explanation(explanation.pk, attempts, text)
    return True


def _ask_why(judge: Judge, backend: Backend, job: Job, scores: dict[str, float]) -> str:
    """Return the judge's explanation of its scores, or an empty text if it fails to give one."""
    assert isinstance(backend, Explains)
    try:
        with recognising_outages(), metered(judge, backend, calls=1):
            return backend.explain(job_request(judge, job), scores)
    except (JudgeUnavailableError, OutageError):
        raise
    except Exception:
        logger.exception("The judge failed to explain a verdict.")
        return ""


def _answered_jobs(run: Run, case: Case) -> QuerySet[Job]:
    return Job.objects.filter(run=run, case=case, verdict__isnull=False).order_by("pk")
