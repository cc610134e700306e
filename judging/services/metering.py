"""Watching calls to an endpoint: how many a day has had, what they cost, and whether the same model still answers.

The counts are kept in the database, so a cap holds for all workers together. A day is one of UTC.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from editrank.judges import scoring
from editrank.judges.base import Backend, Bill, JudgeUnavailableError, Metered, Outcome, Remote, Request
from judging.models import Judge, Spending
from judging.queue.outages import OutageError, recognising_outages
from judging.services.verdicts import DatabaseStore


class DailyCapError(JudgeUnavailableError):
    """The judge has had all of today's calls. Work that meets this waits, and uses up no attempt."""


def spending_of(judge: Judge) -> Spending:
    """Return the judge's row, or an empty one if it has never been called."""
    return Spending.objects.filter(name=judge.name).first() or Spending(name=judge.name)


def is_at_daily_cap(judge: Judge) -> bool:
    """Say whether the judge's work must wait for tomorrow, or for a higher cap. Only an endpoint has a row."""
    spending = Spending.objects.filter(name=judge.name).first()
    return spending is not None and spending.calls_left == 0


def judges_at_daily_cap() -> list[Spending]:
    return [spending for spending in Spending.objects.order_by("name") if spending.calls_left == 0]


def call_backend(
    judge: Judge, backend: Backend, requests: Sequence[Request], passing: type[Exception], *, daily_cap: bool = True
) -> list[Outcome]:
    """Judge one batch with `scoring.judge_batch`, and record what the call cost.

    An error of the class `passing` is raised as it is, and an outage is raised as `OutageError`. Any other error
    becomes a failure of each request.
    """

    def call_metered(batch: Sequence[Request]) -> list[Outcome]:
        with recognising_outages(), metered(judge, backend, len(batch), daily_cap=daily_cap):
            return backend.judge(batch)

    return scoring.judge_batch(call_metered, requests, passing=(passing, OutageError))


@contextmanager
def metered(judge: Judge, backend: Backend, calls: int, *, daily_cap: bool = True) -> Iterator[None]:
    """Wrap one batch of so many calls to a backend. It does nothing for a backend that runs on this machine.

    Before the batch, it checks the server's address and the caps. After the batch, it records the cost, and raises
    `JudgeUnavailableError` if another model has answered, so that the answer is never stored.

    Without `daily_cap`, the calls are neither counted towards that cap nor held by it.
    """
    if not isinstance(backend, Metered):
        yield
        return

    store = DatabaseStore(judge)
    store.check_not_swapped()
    server = backend if isinstance(backend, Remote) else None
    if server is not None:
        store.check_address(server)

    spending, _ = Spending.objects.get_or_create(name=judge.name)
    backend.check_cap(Bill(spending.tokens_in, spending.tokens_out, spending.dollars))
    if daily_cap:
        spending = _count_calls(judge, calls)

    try:
        yield
    except JudgeUnavailableError:
        # Otherwise the tries at a server that is away would use up the day.
        if daily_cap and not backend.served_by:
            on_the_same_day = Spending.objects.filter(pk=spending.pk, day=spending.day)
            on_the_same_day.update(calls_that_day=F("calls_that_day") - calls)
        raise
    finally:
        _add_to_spending(spending, backend.take_bill())

    store.record_host(backend.served_by, server)


@transaction.atomic
def _count_calls(judge: Judge, calls: int) -> Spending:
    """Count calls before they are made, under a lock, so that two workers cannot both take the last ones."""
    spending = Spending.objects.select_for_update().get(name=judge.name)
    if spending.calls_left == 0:
        raise DailyCapError(f"The judge {judge.name} has had its {spending.daily_cap:,} calls for today.")

    spending.calls_that_day = spending.calls_today + calls
    spending.day = timezone.now().date()
    spending.save(update_fields=["calls_that_day", "day"])
    return spending


def _add_to_spending(spending: Spending, bill: Bill) -> None:
    Spending.objects.filter(pk=spending.pk).update(
        tokens_in=F("tokens_in") + bill.tokens_in,
        tokens_out=F("tokens_out") + bill.tokens_out,
        dollars=F("dollars") + bill.dollars,
    )
