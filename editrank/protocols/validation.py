"""Checks for a protocol that was written elsewhere, so that a mistake shows before anything is scored under it."""

import re
from collections import Counter
from collections.abc import Iterable

from editrank.errors import RefusalError
from editrank.protocols.base import Protocol
from editrank.protocols.definitions import from_json, to_json

#: Keys go into addresses, and into database columns of this length.
_KEY = re.compile(r"[-\w]{1,50}", re.ASCII)


def validated(protocol: Protocol) -> Protocol:
    """Refuse a protocol that cannot work. Otherwise return it as a version would store it, with tuples for lists."""
    protocol = from_json(to_json(protocol))

    if protocol.scale.low >= protocol.scale.high:
        raise RefusalError(f"The scale must rise, and {protocol.scale} does not.")
    if not protocol.questions or not all(question.dimensions for question in protocol.questions):
        raise RefusalError("A protocol needs a question, and every question needs a dimension.")

    _check_keys([protocol.key])
    _check_keys(question.key for question in protocol.questions)
    _check_keys(dimension.key for dimension in protocol.asked)
    _check_keys(protocol.keys)

    if not protocol.following or not set(protocol.following) <= set(protocol.keys):
        raise RefusalError(f"'following' must name one or more of the dimensions: {', '.join(protocol.keys)}.")

    if any(dimension.prompt for dimension in protocol.asked):
        raise RefusalError("A dimension's 'prompt' is for an admin's wording. Write the rubric in 'asks' and 'guide'.")

    for question in protocol.questions:
        if question.needs and question.needs not in question.reads:
            raise RefusalError(f"The question '{question.key}' needs '{question.needs.key}', so it must read it too.")

    return protocol


def _check_keys(keys: Iterable[str]) -> None:
    for key, uses in Counter(keys).items():
        if not _KEY.fullmatch(key):
            raise RefusalError(f"The key '{key}' must be 1 to 50 letters, digits, '-' or '_'.")
        if uses > 1:
            raise RefusalError(f"The key '{key}' is used twice.")
