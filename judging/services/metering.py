"""Watching calls to an endpoint: what they cost, and whether the same model still answers them."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import F

from judging.backends.base import Backend, Bill, JudgeUnavailableError, Metered, Remote
from judging.models import Judge, Spending
from judging.scoring import check_same_model
from judging.services.addresses import check_address, record_address

#: By fingerprint, the judges whose endpoint has answered as another model, each with the error to raise. This process
#: does not call them again, because that would only cost money.
_swapped: dict[str, JudgeUnavailableError] = {}


@contextmanager
def metered(judge: Judge, backend: Backend) -> Iterator[None]:
    """Wrap one call to a backend. It does nothing for a backend that runs on this machine.

    Before the call, it checks the server's address and the cap on spending. After the call, it records the cost, and
    raises `JudgeUnavailableError` if another model has answered, so that the answer is never stored.
    """
    if not isinstance(backend, Metered):
        yield
        return

    if judge.fingerprint in _swapped:
        raise _swapped[judge.fingerprint]
    if isinstance(backend, Remote):
        check_address(judge, backend)

    spending, _ = Spending.objects.get_or_create(name=judge.name)
    backend.check_cap(Bill(spending.tokens_in, spending.tokens_out, spending.dollars))
    try:
        yield
    finally:
        _add_to_spending(spending, backend.take_bill())

    model_names = backend.served_by
    if model_names:
        if isinstance(backend, Remote):
            record_address(judge, backend)
        _check_same_model(judge, model_names)


def _add_to_spending(spending: Spending, bill: Bill) -> None:
    Spending.objects.filter(pk=spending.pk).update(
        tokens_in=F("tokens_in") + bill.tokens_in,
        tokens_out=F("tokens_out") + bill.tokens_out,
        dollars=F("dollars") + bill.dollars,
    )


def _check_same_model(judge: Judge, model_names: set[str]) -> None:
    """Remember the first model that ever answers for the judge, and refuse any other."""
    Judge.objects.filter(pk=judge.pk, served_by="").update(served_by=min(model_names))
    first_model = Judge.objects.values_list("served_by", flat=True).get(pk=judge.pk)

    try:
        check_same_model(judge.name, first_model, model_names)
    except JudgeUnavailableError as error:
        _swapped[judge.fingerprint] = error
        raise
