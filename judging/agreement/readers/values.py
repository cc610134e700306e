"""Cells of rating tables."""

import json
import math
import re
from typing import Any

from benchmarks.errors import RefusalError
from judging.agreement.sets import ALIASES


def text(where: str, row: dict[str, Any], column: str) -> str:
    value = row.get(column)
    if type(value) not in (str, int) or not str(value).strip():
        raise RefusalError(f"{where}: '{column}' is missing.")
    return str(value).strip()


def dimension(name: str) -> str:
    key = re.sub(r"[\s-]+", "_", name.lower())
    return ALIASES.get(key, key)


def number(where: str, value: object) -> float:
    """A decimal comma is read as a point, unless it may be a thousands mark."""
    spelled = str(value).strip().replace("\u2212", "-")
    if not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", spelled):
        spelled = spelled.replace(",", ".")
    try:
        if "_" not in spelled and math.isfinite(found := float(spelled)):
            return found
    except ValueError:
        pass
    raise RefusalError(f"{where}: '{value}' is not a plain number, such as 3 or 0.5.")


def numbers(where: str, value: object) -> list[float]:
    """A list such as `[0.5, 1]`."""
    try:
        found = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        found = None
    if not isinstance(found, list) or not found:
        raise RefusalError(f"{where}: '{value}' is not a list of numbers, such as [2, 3].")
    return [number(where, one) for one in found]
