"""Small helpers for reading a request and its form."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from django.forms import BaseForm
from django.http import HttpRequest, QueryDict

from editrank.errors import RefusalError
from leaderboard.models import User

#: A number with more digits might not fit the database's 64-bit integers.
MAX_ID_DIGITS = 18


def signed_in_user(request: Any) -> User:
    """Return the request's user with a narrower type. Call it only in views that require signing in."""
    return cast(User, request.user)


def posted_data(request: HttpRequest) -> QueryDict | None:
    """Return the data to bind a form to. It is None unless the request is a POST, which leaves the form unbound."""
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_as_errors(form: BaseForm, field: str | None = None) -> Iterator[None]:
    """End the block at a `RefusalError`, and add its message to the errors of the form, or of one field."""
    try:
        yield
    except RefusalError as error:
        form.add_error(field, str(error))


def parse_id(text: str) -> int | None:
    """Read a primary key from a query parameter. Return None if the text cannot be one."""
    if text.isdecimal() and len(text) <= MAX_ID_DIGITS:
        return int(text)
    return None


def is_api_request(request: HttpRequest) -> bool:
    """Tell whether the request is for the API, which answers errors in JSON."""
    return request.path.startswith("/api/")
