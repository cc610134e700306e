"""How the site is doing, for its operator."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from celery import current_app
from django.db import connection
from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from benchmarks.services.assets import check_storage, ping_storage
from benchmarks.services.versions import latest_versions
from judging.models import Job, Judge, Presence, Run, Worker
from judging.queue import policy
from judging.queue.processes import workers_by_judge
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
    #: In the last five minutes.
    verdicts: int
    #: What the workers that cannot run it say, where none can.
    causes: list[str]


def reachable_services() -> dict[str, bool]:
    def answers(ask: Callable[[], object]) -> bool:
        try:
            ask()
        except Exception:  # each client has errors of its own
            return False
        return True

    database = answers(_ask_database)
    ask_storage = check_storage if database else ping_storage  # the database knows which files to look for
    return {"database": database, "storage": answers(ask_storage), "broker": answers(ping_broker)}


def _ask_database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def ping_broker() -> None:
    with current_app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)


def judge_queues() -> list[JudgeQueue]:
    """For the judges of current boards, and any other with an open run."""
    now, workers, open_runs = timezone.now(), workers_by_judge(), Run.objects.filter(state=Run.State.OPEN)
    boards = Board.objects.filter(version__in=latest_versions()).exclude(state=Board.State.RETIRED)
    unable = Worker.objects.filter(state=Worker.State.UNABLE, seen_at__gt=now - 2 * policy.load_retry_delay())
    found = []
    for judge in Judge.objects.filter(Q(pk__in=boards.values("judge")) | Q(pk__in=open_runs.values("judge"))):
        runs = open_runs.filter(judge=judge).aggregate(count=Count("pk"), since=Min("created_at"))
        jobs = Job.objects.unanswered().filter(run__in=open_runs.filter(judge=judge)).count()
        verdicts = judge.verdicts.filter(created_at__gt=now - RECENT).count()
        causes = [] if workers[judge.pk] else [f"{one.name}: {one.detail}" for one in unable.filter(judge=judge)]
        found.append(JudgeQueue(judge, workers[judge.pk], runs["count"], jobs, runs["since"], verdicts, causes))
    return sorted(found, key=lambda line: (line.judge.name, line.judge.pk))


def running_processes() -> dict[str, int]:
    return {kind: Presence.objects.alive().filter(kind=kind).count() for kind in Presence.Kind.values}


def failed_entries() -> EntryQuerySet:
    return Entry.objects.filter(run__state=Run.State.FAILED).order_by("-pk")


def failed_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(state=Upload.State.FAILED).defer("report_json").order_by("-created_at")


def busy_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(state__in=Upload.BUSY)
