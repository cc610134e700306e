"""The judge's own words about an output: those that came with a verdict, and those that are written on demand."""

import logging

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from benchmarks.models import Case
from judging.backends.base import Backend, Explains, JudgeUnavailableError
from judging.models import Explanation, Job, Judge, Run
from judging.prompts.replies import reasons_in
from judging.queue import policy
from judging.queue.messages import wake_judge_workers
from judging.services.judges import known_judges
from judging.services.metering import metered
from judging.services.verdicts import job_request

logger = logging.getLogger(__name__)
MAX_LENGTH = 8000


def reasons(run: Run, case: Case) -> list[tuple[str, str]]:
    """Each with the label of the dimension that it is about, or none."""
    protocol = run.judge.protocol
    labels = {one.key: one.label for one in (*protocol.asked, *protocol.dimensions)}
    return [
        (labels.get(key or question, ""), text)
        for question, reply, later in _answered(run, case).values_list(
            "question", "verdict__reply", "verdict__explanation__text"
        )
        for key, text in (reasons_in(reply) or reasons_in(later or "")).items()
    ]


def score_std(run: Run, case: Case) -> dict[str, float]:
    """By the dimension that is shown. The lowest of several answers has that answer's doubt."""
    found: dict[str, float] = {}
    for key, scores, spreads in _answered(run, case).values_list("question", "verdict__scores", "verdict__doubt"):
        question = run.judge.protocol.question(key)
        if question.lowest_as and spreads:
            found[question.lowest_as.key] = spreads[min(question.keys, key=scores.get)]
        else:
            found |= spreads
    return found


def can_explain(judge: Judge) -> bool:
    return bool((kind := known_judges().get(judge.name)) and kind.explains)


def request_explanation(run: Run, case: Case) -> None:
    """Also tries again what the judge has failed to explain."""
    for verdict, reply in _answered(run, case).values_list("verdict", "verdict__reply"):
        if not reasons_in(reply):
            Explanation.objects.get_or_create(verdict_id=verdict)
            Explanation.objects.filter(pk=verdict, text="", attempts__gte=policy.MAX_ATTEMPTS).update(attempts=0)
    wake_judge_workers(run.judge_id)


def is_waiting(run: Run, case: Case) -> bool:
    unwritten = Explanation.objects.filter(verdict__in=_answered(run, case).values("verdict"), text="")
    return unwritten.exclude(attempts__gte=policy.MAX_ATTEMPTS, available_at__lte=timezone.now()).exists()


def requested_explanations() -> QuerySet[Explanation]:
    unwritten = Explanation.objects.filter(text="", attempts__lt=policy.MAX_ATTEMPTS, available_at__lte=timezone.now())
    return unwritten.filter(Exists(Job.objects.filter(verdict=OuterRef("pk"))))


def write_next_explanation(judge: Judge, backend: Backend) -> bool:
    """False when none is wanted."""
    if not (
        one := requested_explanations()
        .filter(verdict__judge=judge)
        .select_related("verdict")
        .order_by("available_at")
        .first()
    ):
        return False
    taken = (
        requested_explanations()
        .filter(pk=one.pk)
        .update(attempts=F("attempts") + 1, available_at=timezone.now() + 4 * policy.lease())
    )
    if taken and isinstance(backend, Explains) and (job := one.verdict.jobs.select_related("case").first()):
        try:
            with metered(judge, backend):
                one.text = backend.explain(job_request(judge, job), one.verdict.scores).replace("\0", "")[:MAX_LENGTH]
        except JudgeUnavailableError:
            raise
        except Exception:
            logger.exception("The judge failed to explain a verdict.")
        one.available_at = timezone.now()
        one.save(update_fields=["text", "available_at"])
    return True


def _answered(run: Run, case: Case) -> QuerySet[Job]:
    return Job.objects.filter(run=run, case=case, verdict__isnull=False).order_by("pk")
