"""Leases on uploads and imports. As with runs, the row holds the state and a message is only a nudge."""

import logging
import threading
from typing import Any, Self

from django.db import DatabaseError, connection
from django.db.models import F, QuerySet
from django.utils import timezone

from judging import policy

logger = logging.getLogger(__name__)


def claim(rows: QuerySet[Any]) -> bool:
    now = timezone.now()
    free = rows.filter(available_at__lte=now, attempts__lt=policy.MAX_ATTEMPTS)
    return bool(free.update(available_at=now + policy.lease(), attempts=F("attempts") + 1))


def move(row: Any, start: str, end: str, **fields: Any) -> bool:
    """One step of the row's life. False when a second click or another worker has taken it already."""
    fresh = {"message": "", "done": 0, "total": 0, "attempts": 0, "available_at": timezone.now()}
    return bool(type(row).objects.filter(pk=row.pk, state=start).update(state=end, **fresh | fields))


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
        self._shown = {"stage": stage, "done": done, "total": total}

    def _run(self) -> None:
        while not self._stop.wait(policy.heartbeat().total_seconds() / 4):
            try:
                self._gone = not self._row.update(available_at=timezone.now() + policy.lease(), **self._shown)
            except DatabaseError as error:
                logger.warning("A lease could not be renewed: %s", error)
        connection.close()
