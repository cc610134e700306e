"""Giving a benchmark what an import says about it, such as its licence."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from benchmarks.errors import RefusalError
from benchmarks.models import Benchmark

#: From the most open to the strictest.
_DOWNLOADS = Benchmark.Download.values


def describe(benchmark: Benchmark, about: Mapping[str, Any]) -> list[str]:
    """Changes the benchmark without saving it, and returns the names of the fields that changed.

    An admin's own words are kept, so a text only fills a blank. What visitors get can only become less.
    """
    changed = []
    for key, given in about.items():
        present = getattr(benchmark, key)
        value = _combined(key, present, given) if benchmark.pk else given
        if value != present:
            setattr(benchmark, key, value)
            changed.append(key)

    try:
        benchmark.clean_fields(exclude=["slug"])
    except ValidationError as error:
        key, messages = next(iter(error.message_dict.items()))
        raise RefusalError(f"The benchmark's '{key}' cannot be used: {messages[0]}") from error
    return changed


def _combined(key: str, present: Any, given: Any) -> Any:
    if key == "download":
        return max(present, given, key=_DOWNLOADS.index) if given in _DOWNLOADS else given
    if key == "private_columns":
        return sorted({*present, *given})
    return present or given
