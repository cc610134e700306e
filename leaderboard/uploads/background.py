"""What uploads and imports share as background work: changing their state, and showing their progress.

A row here is an `Upload` or a `CaseImport`. Workers hold it under a lease from `judging.queue.leases`. The row has all
the state, and a message to a worker only says to look at it.
"""

from contextlib import AbstractContextManager
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from judging.queue import leases, policy


class WorkGoneError(Exception):
    """The row has been deleted, or another worker has finished this step."""


def change_state(row: Any, start: str, end: str, **fields: Any) -> bool:
    """Take the row from the state `start` to `end`, reset its progress and attempts, and set `fields` on it.

    Return False if it is not in `start`, as after a second click or when another worker was quicker. Only the database
    is changed, and not the object `row`.
    """
    reset = {"message": "", "done": 0, "total": 0, "attempts": 0, "available_at": timezone.now()}
    changes = reset | fields

    changed = _row_in_state(row, start).update(state=end, **changes)
    return changed > 0


def giving_back_after_outage(row: Any) -> AbstractContextManager[None]:
    """Return a context manager that gives a claimed row its attempt back if an outage interrupts the work."""
    return leases.giving_back_after_outage(_row_in_state(row, row.state), row.attempts)


def put_off(row: Any, stage: str) -> None:
    """Give a claimed import its attempt back, and say in `stage` what it waits for."""
    leases.give_back(_row_in_state(row, row.state).filter(attempts=row.attempts), stage=stage, done=0, total=0)


class ProgressReporter(leases.Renewal):
    """A context manager that renews a claimed row's lease, and saves the latest progress with each renewal."""

    def __init__(self, row: Any) -> None:
        # It renews more often than the lease needs, because a person is watching the progress.
        super().__init__(_row_in_state(row, row.state), interval=policy.heartbeat() / 4)

    def count(self, done: int, total: int) -> None:
        """Report the progress of an upload. Raise `WorkGoneError` if there is no point in going on."""
        if self.lost:
            raise WorkGoneError
        self.fields = {"done": done, "total": total}

    def stage(self, stage: str, done: int, total: int) -> None:
        """Report the progress of an import, whose steps have names."""
        self.fields = {"stage": stage[:200], "done": done, "total": total}


def _row_in_state(row: Any, state: str) -> QuerySet[Any]:
    """Return a query that matches the row only while it is in that state."""
    rows: QuerySet[Any] = type(row).objects.filter(pk=row.pk, state=state)
    return rows
