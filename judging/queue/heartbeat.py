"""A thread that keeps a busy worker's lease alive, and tells pages and the terminal what it is doing."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Self

from django.db import connection
from django.utils import timezone

from benchmarks.errors import RefusalError
from judging.backends.base import Backend
from judging.models import Judge, Worker
from judging.queue import jobs, policy
from judging.queue.outages import ignoring_outages
from judging.queue.processes import process_name
from judging.services.judges import backend_for

logger = logging.getLogger(__name__)


class Heartbeat:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._status = (Worker.State.PREPARING, "Starting")
        self._logged = "Starting"
        self._holding: tuple[str, datetime] | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stop.set()
        self._thread.join()
        if isinstance(error, RefusalError):
            self._status = (Worker.State.UNABLE, str(error))
        self._write()

    def preparing(self, activity: str, done: int, total: int) -> None:
        amount = f": {done / 1e6:,.0f} of {total / 1e6:,.0f} MB" if total else ""
        self._status = (Worker.State.PREPARING, activity + amount)

    def judging(self) -> None:
        self._status = (Worker.State.JUDGING, "")

    @contextmanager
    def holding(self, lease: str) -> Iterator[None]:
        self._holding = (lease, timezone.now() + policy.longest_batch())
        try:
            yield
        finally:
            self._holding = None

    def _run(self) -> None:
        while not self._stop.wait(policy.heartbeat().total_seconds()):
            state, detail = self._status
            if state == Worker.State.PREPARING and detail != self._logged:
                logger.info("%s: %s", self._judge.name, detail)
                self._logged = detail
            self._write()
        connection.close()

    def _write(self) -> None:
        state, detail = self._status
        with ignoring_outages("A heartbeat"):
            if (holding := self._holding) and timezone.now() < holding[1]:
                jobs.renew(holding[0])
            Worker.objects.update_or_create(
                name=process_name(),
                judge=self._judge,
                defaults={"state": state, "detail": detail, "seen_at": timezone.now()},
            )


@contextmanager
def loaded_backend(judge: Judge) -> Iterator[tuple[Backend, Heartbeat]]:
    """The loaded judge, with pages told how its loading goes."""
    with Heartbeat(judge) as heartbeat:
        backend = backend_for(judge, heartbeat.preparing)
        heartbeat.judging()
        yield backend, heartbeat
