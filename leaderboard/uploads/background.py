"""Leases on uploads and imports. As with runs, the row holds the state and a message is only a nudge."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone

from judging.queue import policy
from judging.queue.outages import OutageError, ignoring_outages, is_outage, retry_during_outage


def claim(rows: QuerySet[Any]) -> bool:
    now = timezone.now()
    free = rows.filter(available_at__lte=now, attempts__lt=policy.MAX_ATTEMPTS)
    return bool(free.update(available_at=now + policy.lease(), attempts=F("attempts") + 1))


def move(row: Any, start: str, end: str, **fields: Any) -> bool:
    """One step of the row's life. False when a second click or another worker has taken it already."""
    fresh = {"message": "", "done": 0, "total": 0, "attempts": 0, "available_at": timezone.now()}
    return bool(type(row).objects.filter(pk=row.pk, state=start).update(state=end, **fresh | fields))


@contextmanager
def sparing_attempt(row: Any) -> Iterator[None]:
    """An outage is not the row's fault. It gets its attempt back, and lets others go first for a moment."""
    try:
        yield
    except Exception as error:
        if not is_outage(error):
            raise
        same = type(row).objects.filter(pk=row.pk, state=row.state, attempts=row.attempts)
        retry_during_outage(
            partial(same.update, attempts=row.attempts - 1, available_at=timezone.now() + policy.retry_delay(2))
        )
        raise OutageError(str(error)) from error


class TakenAwayError(Exception):
    """The row has been deleted, or another worker has finished this step."""


class Working:
    """Renews the row's lease from a thread, since one file can outlast it, and shows the progress that it is told."""

    def __init__(self, row: Any) -> None:
        self._row = type(row).objects.filter(pk=row.pk, state=row.state)
        self._shown: dict[str, object] = {}
        self._gone = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join()

    def count(self, done: int, total: int) -> None:
        if self._gone:
            raise TakenAwayError
        self._shown = {"done": done, "total": total}

    def stage(self, stage: str, done: int, total: int) -> None:
        self._shown = {"stage": stage[:200], "done": done, "total": total}

    def _run(self) -> None:
        while not self._stop.wait(policy.heartbeat().total_seconds() / 4):
            with ignoring_outages("A lease"):
                self._gone = not self._row.update(available_at=timezone.now() + policy.lease(), **self._shown)
        connection.close()
