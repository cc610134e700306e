"""Showing a refusal as one of Django's flash messages."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest

from editrank.errors import RefusalError


@contextmanager
def showing_refusals(request: HttpRequest) -> Iterator[None]:
    """End the block at a `RefusalError`, and show its message on the next page."""
    try:
        yield
    except RefusalError as error:
        messages.error(request, str(error))
