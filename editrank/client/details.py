"""The details with which an owner describes an entry, and the rules for them.

The site applies the rules, and `editrank submit` applies them too, so that a mistake shows before the upload.
"""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from editrank.errors import RefusalError

#: The fields in which an owner describes an entry. The first two must be answered before it is published.
DETAILS = (
    "rewritten",
    "trained_on",
    "tries",
    "judge_picked",
    "organisation",
    "label",
    "paper_url",
    "code_url",
    "weights_url",
    "size",
    "paradigm",
    "settings",
    "seconds",
    "cost",
    "hardware",
)
#: The short texts that stand beside a model's name or its time, each with the most characters that it can have.
SINGLE_LINE_DETAILS = {"organisation": 60, "label": 40, "hardware": 60}
#: The most outputs that an entry can say it tried for each case.
MAX_TRIES = 1_000_000
#: The kinds of editing model.
PARADIGMS = ("diffusion", "autoregressive", "hybrid", "training-free", "pipeline", "other")

#: A comma is a decimal mark, unless three digits follow it. It then separates thousands, which only millions can have.
_THOUSANDS_MARK = re.compile(r"(?<=\d),(?=\d{3}\s*m)")
_SIZE = re.compile(r"(?P<number>\d{0,5}\.\d{1,20}|\d{1,5}(,\d\d?)?)\s*(?P<unit>m|million|b|bn|billion|t|trillion|)")
_BILLIONS_BY_INITIAL = {"m": Decimal("0.001"), "b": Decimal(1), "": Decimal(1), "t": Decimal(1000)}

#: A comma is a decimal mark, except in a number such as 1,200, which could mean two things.
_NUMBER = r"(?![1-9]\d{0,2},\d{3}(?!\d))(?P<number>(\d+([.,]\d+)?|\.\d+)(e[-+]?\d+)?)"
_SECONDS = re.compile(rf"{_NUMBER}\s*(s|secs?|seconds?)?")
_DOLLARS = re.compile(rf"((us)?\$|usd)?\s*{_NUMBER}\s*(\$|usd)?")


def clean_single_line(text: str, field_name: str) -> str:
    """Return the text without spaces at its ends, or refuse it.

    It goes into table rows, charts and the subjects of mails. A line break there would split the subject, and a
    direction mark would reverse the scores that follow it.
    """
    spaced = "".join(" " if unicodedata.category(character) == "Zs" else character for character in text)
    line = spaced.strip()
    if not line.isprintable():
        raise RefusalError(f"The {field_name} must be one line of plain text, with no invisible characters.")
    return line


def check_tries(details: Mapping[str, Any]) -> None:
    """Refuse a number of tries that is out of range, or that contradicts `judge_picked`."""
    tries = details.get("tries")
    if tries is not None and (not isinstance(tries, int) or not 1 <= tries <= MAX_TRIES):
        raise RefusalError(f"The number of tries must be a whole number from 1 to {MAX_TRIES:,}.")
    if tries == 1 and details.get("judge_picked"):
        raise RefusalError(
            "A judge cannot have chosen among the outputs if only one was tried for each case. "
            "Give the number of tries, or say that no judge chose."
        )


def billions(size: str) -> Decimal:
    """Read a number of parameters such as `860M`, to the nearest million. A bare number is in billions."""
    match = _SIZE.fullmatch(_THOUSANDS_MARK.sub("", size.lower()))
    if not match:
        raise RefusalError("Give the number of parameters in billions, or with its unit: 12, 12B or 860M.")

    number = Decimal(match["number"].replace(",", "."))
    return round(number * _BILLIONS_BY_INITIAL[match["unit"][:1]], 3)


def read_seconds(given: object) -> float:
    """Read the time for an edit from a number, or from a text such as `3.2 s`."""
    seconds = _read_number(_SECONDS, given)
    if seconds is None or not 0.001 <= seconds <= 86_400:
        raise RefusalError("Give the time for an edit in seconds, from 0.001 to 86400, such as 3.2.")
    return seconds


def read_cost(given: object) -> float:
    """Read the cost for an edit from a number, or from a text such as `$0.04`. An edit that is free costs 0."""
    dollars = _read_number(_DOLLARS, given)
    if dollars is None or not (dollars == 0 or 0.000001 <= dollars <= 1000):
        raise RefusalError("Give the cost for an edit in US dollars, such as 0.04: either 0, or from 0.000001 to 1000.")
    return dollars


def _read_number(pattern: re.Pattern[str], given: object) -> float | None:
    match = pattern.fullmatch(str(given).strip().lower())
    return float(match["number"].replace(",", ".")) if match else None


#: What an owner declares of one edit, each with the function that reads it wherever it is given.
PER_EDIT_DETAILS = {"seconds": read_seconds, "cost": read_cost}
