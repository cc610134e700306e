"""Keeping track of which background processes are running, and of the judges that each can run.

Every process announces itself regularly by updating its own `Presence` row.
"""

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

from editrank.judges.base import JudgeUnavailableError
from judging.models import Judge, Presence, Worker
from judging.queue import policy
from judging.queue.outages import ignoring_outages
from judging.services.judges import runnable_spec
from judging.services.student_delivery import exchange_students

logger = logging.getLogger(__name__)

#: By a judge's fingerprint: whether this process is set up for the judge, and when that was checked.
_looked_at: dict[str, tuple[bool, datetime]] = {}


def process_name() -> str:
    """Return the name of this process, as `host:pid`."""
    return f"{_host_name()}:{os.getpid()}"


def _host_name() -> str:
    return socket.gethostname()[:80]


def recently_failed_judges() -> list[int]:
    """Return the ids of the judges that this process has failed to start, and should not try again yet."""
    since = timezone.now() - policy.load_retry_delay()
    failures = Worker.objects.filter(name=process_name(), state=Worker.State.UNABLE, seen_at__gt=since)
    return list(failures.values_list("judge", flat=True))


def runnable_judges() -> list[int]:
    """Return the ids of the judges that this process is set up for, except those that recently failed to start."""
    judges = Judge.objects.exclude(pk__in=recently_failed_judges()).defer("description").order_by("pk")
    return [judge.pk for judge in judges if _is_set_up_for(judge)]


def _is_set_up_for(judge: Judge) -> bool:
    """Say whether this process may run the judge and would compute its fingerprint. The answer is kept for a while."""
    now = timezone.now()
    if judge.fingerprint in _looked_at:
        is_set_up, checked_at = _looked_at[judge.fingerprint]
        if checked_at >= now - policy.load_retry_delay():
            return is_set_up

    try:
        runnable_spec(judge)
        is_set_up = True
    except JudgeUnavailableError as error:
        is_set_up = False
        Worker.objects.update_or_create(
            name=process_name(),
            judge=judge,
            defaults={"state": Worker.State.UNABLE, "detail": str(error), "seen_at": now},
        )

    _looked_at[judge.fingerprint] = (is_set_up, now)
    return is_set_up


def announce(kind: str) -> list[int]:
    """Record that this process is alive, and return the ids of the judges that it takes work for."""
    judge_ids = runnable_judges() if kind == Presence.Kind.JUDGE else []
    now = timezone.now()

    updated = Presence.objects.filter(name=process_name()).update(kind=kind, judges=judge_ids, seen_at=now)
    if not updated:
        Presence.objects.create(name=process_name(), kind=kind, judges=judge_ids, seen_at=now)
    return judge_ids


def runs_here(kind: str) -> bool:
    """Say whether a process of this kind is alive on this host."""
    return Presence.objects.alive().filter(kind=kind, name__startswith=f"{_host_name()}:").exists()


def workers_by_judge() -> Counter[int]:
    """Count the live workers that take work for each judge, by the judge's id."""
    counts: Counter[int] = Counter()
    for judge_ids in Presence.objects.alive().values_list("judges", flat=True):
        counts.update(judge_ids)
    return counts


@contextmanager
def announcing(kind: str, listen: Callable[[list[int]], None] = lambda judges: None) -> Iterator[None]:
    """Announce this process from a thread while the block lasts, and then sign off.

    After each announcement, `listen` is called with the ids of the judges that the process can run.
    """
    stop = threading.Event()
    thread = threading.Thread(target=_announce_until, args=(stop, kind, listen), daemon=True)
    thread.start()

    # The sweep runs beside the web server, whose admin lists the judges.
    if kind in (Presence.Kind.JUDGE, Presence.Kind.SWEEP):
        threading.Thread(target=_exchange_students_until, args=(stop,), daemon=True).start()

    try:
        yield
    finally:
        stop.set()
        thread.join(policy.sweep_interval().total_seconds())


def _exchange_students_until(stop: threading.Event) -> None:
    """This has a thread of its own, because a download must not hold up the heartbeat."""
    while not stop.is_set():
        try:
            with ignoring_outages("Fetching student judges"):
                exchange_students()
        except Exception:  # if this thread ended, no later student would arrive
            logger.exception("The student judges could not be exchanged with the storage.")
        stop.wait(policy.load_retry_delay().total_seconds())


def _announce_until(stop: threading.Event, kind: str, listen: Callable[[list[int]], None]) -> None:
    while not stop.is_set():
        try:
            with ignoring_outages("A heartbeat"):
                listen(announce(kind))
        except Exception:  # if this thread ended, the worker would never get work again
            logger.exception("This process could not announce itself.")
        stop.wait(policy.heartbeat().total_seconds())

    with ignoring_outages("Signing off"):
        Presence.objects.filter(name=process_name()).delete()
    connection.close()
