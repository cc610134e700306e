"""How the site is doing, for its operator."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from celery import current_app
from django.conf import settings
from django.db import connection
from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from benchmarks.services.assets import check_storage, ping_storage
from benchmarks.services.versions import latest_versions
from judging.models import Job, Judge, Presence, Run, Worker
from judging.queue import policy
from judging.queue.processes import workers_by_judge
from judging.queue.runs import unserved_judge_ids
from judging.services.judges import successor_of
from leaderboard.models import Board, Entry, Upload
from leaderboard.models.boards import EntryQuerySet

RECENT = timedelta(minutes=5)


@dataclass(frozen=True)
class JudgeQueue:
    """The queue of one judge."""

    judge: Judge
    workers: int
    runs: int
    jobs: int
    waiting_since: datetime | None
    #: The number of verdicts in the last five minutes.
    verdicts: int
    #: The reason of each worker that cannot run the judge.
    causes: list[str]


def reachable_services() -> dict[str, bool]:
    """Whether the database, the storage and the broker each answer."""
    database_answers = _succeeds(_ping_database)

    # The thorough check of the storage asks the database which files should be there.
    storage_check = check_storage if database_answers else ping_storage

    return {"database": database_answers, "storage": _succeeds(storage_check), "broker": _succeeds(ping_broker)}


def _succeeds(check: Callable[[], object]) -> bool:
    try:
        check()
    except Exception:  # each client has errors of its own
        return False
    return True


def _ping_database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def ping_broker() -> None:
    with current_app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)


def judge_queues() -> list[JudgeQueue]:
    """The queue of each judge that has a current board or an open run."""
    boards = Board.with_second.filter(version__in=latest_versions()).exclude(state=Board.State.RETIRED)
    open_runs = Run.objects.filter(state=Run.State.OPEN)
    judges = Judge.objects.filter(Q(pk__in=boards.values("judge")) | Q(pk__in=open_runs.values("judge")))

    workers = workers_by_judge()
    queues = [_queue_of(judge, workers[judge.pk]) for judge in judges]
    return sorted(queues, key=lambda queue: (queue.judge.name, queue.judge.pk))


def _queue_of(judge: Judge, workers: int) -> JudgeQueue:
    now = timezone.now()
    open_runs = Run.objects.filter(judge=judge, state=Run.State.OPEN)
    waiting = open_runs.aggregate(count=Count("pk"), since=Min("created_at"))

    recently = now - 2 * policy.load_retry_delay()
    unable = Worker.objects.filter(judge=judge, state=Worker.State.UNABLE, seen_at__gt=recently)

    return JudgeQueue(
        judge=judge,
        workers=workers,
        runs=waiting["count"],
        jobs=Job.objects.unanswered().filter(run__in=open_runs).count(),
        waiting_since=waiting["since"],
        verdicts=judge.verdicts.filter(created_at__gt=now - RECENT).count(),
        causes=[f"{worker.name}: {worker.detail}" for worker in unable],
    )


def stalled_judges() -> QuerySet[Judge]:
    """The judges that have work waiting which no running worker can, or may, take."""
    return Judge.objects.filter(pk__in=unserved_judge_ids())


def drifted_judges() -> list[Judge]:
    """The judges that have been stopped for a drift, and whose boards wait for an admin's decision."""
    undecided = []
    for judge in Judge.objects.exclude(drifted_at=None).order_by("pk"):
        has_boards = replaceable_boards().filter(judge=judge).exists() and not successor_of(judge)
        if has_boards or judge.runs.filter(state=Run.State.OPEN).exists():
            undecided.append(judge)
    return undecided


def replaceable_boards() -> QuerySet[Board]:
    """The boards that follow their judge to a new fingerprint."""
    boards = Board.with_second.filter(version__in=latest_versions(), version__benchmark__sealed=False)
    return boards.exclude(state=Board.State.RETIRED)


def running_processes() -> dict[str, int]:
    return {kind: Presence.objects.alive().filter(kind=kind).count() for kind in Presence.Kind.values}


def has_own_judge() -> bool:
    """Whether `serve` starts a judge worker. Without one, the site leaves its judging to other machines."""
    return settings.EDITRANK_WORKER_JUDGES != ["none"]


def absent_processes() -> list[str]:
    """The kinds of process that should be running, and are not. Workers on other machines may come and go."""
    absent = [kind for kind, count in running_processes().items() if not count]
    return [kind for kind in absent if kind != Presence.Kind.JUDGE or has_own_judge()]


def failed_entries() -> EntryQuerySet:
    return Entry.objects.filter(run__state=Run.State.FAILED).order_by("-pk")


def failed_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(state=Upload.State.FAILED).defer("report_json").order_by("-created_at")


def busy_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(state__in=Upload.BUSY)
