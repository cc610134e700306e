"""Reporting what a judge worker is doing, to the site's pages and to the terminal."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from django.utils import timezone

from editrank.errors import RefusalError
from editrank.judges import get_judge
from editrank.judges.base import Backend
from editrank.judges.variables import warn_of_unused
from judging.models import Job, Judge, Worker
from judging.queue import leases, policy
from judging.queue.outages import ignoring_outages
from judging.queue.processes import process_name
from judging.services.judges import backend_for, backend_options

logger = logging.getLogger(__name__)


class Heartbeat:
    """A context manager that keeps this process's `Worker` row for one judge up to date, from a thread."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        # The state and its detail are one value, so that the thread never reads half of a change.
        self._status = (Worker.State.PREPARING, "Starting")
        self._logged_detail = "Starting"
        self._backend: Backend | None = None
        self._thread = leases.RepeatingThread(self._beat, policy.heartbeat())

    def __enter__(self) -> Self:
        self._thread.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._thread.__exit__()

        if isinstance(error, RefusalError):
            self._status = (Worker.State.UNABLE, str(error))
        self._save_status()

    def preparing(self, activity: str, done: int, total: int) -> None:
        """Report a step of loading the judge. `done` and `total` are in bytes, and 0 where the step has no size."""
        amount = f": {done / 1e6:,.0f} of {total / 1e6:,.0f} MB" if total else ""
        self._status = (Worker.State.PREPARING, activity + amount)

    def judging(self, backend: Backend) -> None:
        """Report that the judge is loaded."""
        self._backend = backend
        self._status = (Worker.State.JUDGING, "")

    def holding(self, lease: str) -> leases.Renewal:
        """Return a context manager that keeps the jobs with this lease token with this worker."""
        jobs = Job.objects.filter(lease=lease)
        return leases.Renewal(jobs, at_most=policy.longest_batch(), is_paused=lambda: bool(self._pause_notice()))

    def _pause_notice(self) -> str:
        """A backend that calls a server says here that the server has asked for a pause."""
        return getattr(self._backend, "pause_notice", "")

    def _beat(self) -> None:
        state, detail = self._status
        if state == Worker.State.PREPARING and detail != self._logged_detail:
            logger.info("%s: %s", self._judge.name, detail)
            self._logged_detail = detail

        self._save_status()

    def _save_status(self) -> None:
        state, detail = self._status
        pause_notice = self._pause_notice()
        if state == Worker.State.JUDGING and pause_notice:
            state, detail = Worker.State.PREPARING, pause_notice

        with ignoring_outages("A heartbeat"):
            Worker.objects.update_or_create(
                name=process_name(),
                judge=self._judge,
                defaults={"state": state, "detail": detail, "seen_at": timezone.now()},
            )


@contextmanager
def loaded_backend(judge: Judge) -> Iterator[tuple[Backend, Heartbeat]]:
    """Load the judge, and report its loading and then its work for as long as the block lasts."""
    with Heartbeat(judge) as heartbeat:
        backend = backend_for(judge, heartbeat.preparing)
        heartbeat.judging(backend)
        warn_of_unused(judge.name, get_judge(judge.name, backend_options()), backend_options())
        yield backend, heartbeat
