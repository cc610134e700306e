"""Keeping an endpoint within its cap, and to the model that its verdicts so far came from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from django.db.models import F

from judging.backends.base import Backend, Bill, JudgeUnavailableError, Metered, Remote
from judging.models import Judge, Spending
from judging.services.addresses import check_address, record_address

#: Judges that this process has found served by another model. Asking again would only cost money.
_swapped: dict[str, JudgeUnavailableError] = {}


@contextmanager
def metered(judge: Judge, backend: Backend) -> Iterator[None]:
    """Around each call to a backend. It raises before an answer from another model can be stored."""
    if not isinstance(backend, Metered):
        yield
        return
    if judge.fingerprint in _swapped:
        raise _swapped[judge.fingerprint]
    if isinstance(backend, Remote):
        check_address(judge, backend)
    spent, _ = Spending.objects.get_or_create(name=judge.name)
    backend.check_cap(Bill(spent.tokens_in, spent.tokens_out, spent.dollars))
    try:
        yield
    finally:
        Spending.objects.filter(pk=spent.pk).update(
            **{key: F(key) + used for key, used in asdict(backend.take_bill()).items()}
        )
    if names := backend.served_by:
        if isinstance(backend, Remote):
            record_address(judge, backend)
        Judge.objects.filter(pk=judge.pk, served_by="").update(served_by=min(names))
        if others := names - {first := Judge.objects.values_list("served_by", flat=True).get(pk=judge.pk)}:
            _swapped[judge.fingerprint] = JudgeUnavailableError(
                f"{judge.name} was served by {first}, and is now served by {min(others)}. Ask for the first by its "
                "exact name, or set the endpoint's REVISION to start a new board."
            )
            raise _swapped[judge.fingerprint]
