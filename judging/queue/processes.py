"""Which background processes run, and which judges each can run."""

import logging
import os
import socket
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db import connection
from django.utils import timezone

from judging.backends.base import JudgeUnavailableError
from judging.models import Judge, Presence, Worker
from judging.queue import policy
from judging.queue.outages import ignoring_outages
from judging.services.judges import runnable_spec

logger = logging.getLogger(__name__)

#: By fingerprint: whether this process is set up for the judge, and when that was looked at.
_looked_at: dict[str, tuple[bool, datetime]] = {}


def process_name() -> str:
    return f"{socket.gethostname()[:80]}:{os.getpid()}"


def recently_failed_judges() -> list[int]:
    since = timezone.now() - policy.load_retry_delay()
    unable = Worker.objects.filter(name=process_name(), state=Worker.State.UNABLE, seen_at__gt=since)
    return list(unable.values_list("judge", flat=True))


def runnable_judges() -> list[int]:
    """Those whose fingerprint this process would compute, less those that have lately failed to start."""
    judges = Judge.objects.exclude(pk__in=recently_failed_judges()).defer("description").order_by("pk")
    return [judge.pk for judge in judges if _is_set_up_for(judge)]


def _is_set_up_for(judge: Judge) -> bool:
    now, known = timezone.now(), _looked_at.get(judge.fingerprint)
    if known is None or known[1] < now - policy.load_retry_delay():
        try:
            known = (bool(runnable_spec(judge)), now)
        except JudgeUnavailableError as error:
            known, why = (False, now), {"state": Worker.State.UNABLE, "detail": str(error), "seen_at": now}
            Worker.objects.update_or_create(name=process_name(), judge=judge, defaults=why)
        _looked_at[judge.fingerprint] = known
    return known[0]


def announce(kind: str) -> list[int]:
    judges = runnable_judges() if kind == Presence.Kind.JUDGE else []
    facts = {"kind": kind, "judges": judges, "seen_at": timezone.now()}
    if not Presence.objects.filter(name=process_name()).update(**facts):
        Presence.objects.create(name=process_name(), **facts)
    return judges


def runs_here(kind: str) -> bool:
    return Presence.objects.alive().filter(kind=kind, name__startswith=process_name().rpartition(":")[0] + ":").exists()


def workers_by_judge() -> Counter[int]:
    return Counter(judge for judges in Presence.objects.alive().values_list("judges", flat=True) for judge in judges)


@contextmanager
def announcing(kind: str, listen: Callable[[list[int]], None] = lambda judges: None) -> Iterator[None]:
    """Announces this process from a thread, and tells `listen` each time which judges it can run."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            try:
                with ignoring_outages("A heartbeat"):
                    listen(announce(kind))
            except Exception:  # a worker whose thread has ended would never get work again
                logger.exception("This process could not announce itself.")
            stop.wait(policy.heartbeat().total_seconds())
        with ignoring_outages("Signing off"):
            Presence.objects.filter(name=process_name()).delete()
        connection.close()

    (thread := threading.Thread(target=repeat, daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join(policy.sweep_interval().total_seconds())
