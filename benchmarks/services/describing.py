"""Giving a benchmark what an import says about it, such as its licence."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from benchmarks.models import Benchmark
from editrank.errors import RefusalError

#: What visitors may download, from the most open to the strictest.
_DOWNLOAD_RULES = Benchmark.Download.values


def describe(benchmark: Benchmark, about: Mapping[str, Any]) -> list[str]:
    """Apply `about` to the benchmark without saving it, and return the names of the fields that changed.

    An admin's own words are kept, so a text only fills a blank. What visitors get can only become less, except that
    the public columns are those of the latest list. The private columns go before them.
    """
    changed = []
    for key, imported_value in about.items():
        current_value = getattr(benchmark, key)
        value = _combined(key, current_value, imported_value) if benchmark.pk else imported_value
        if value != current_value:
            setattr(benchmark, key, value)
            changed.append(key)

    try:
        benchmark.clean_fields(exclude=["slug"])
    except ValidationError as error:
        key, messages = next(iter(error.message_dict.items()))
        raise RefusalError(f"The benchmark's '{key}' cannot be used: {messages[0]}") from error
    return changed


def kept_values(benchmark: Benchmark, about: Mapping[str, Any]) -> list[str]:
    """Once `about` is applied, name those of its values that the benchmark did not take."""
    keys = [key for key, value in about.items() if key != "private_columns" and getattr(benchmark, key) != value]
    if not keys:
        return []
    return [f"The benchmark keeps its present {', '.join(keys)}. To take the import's, change them in the admin."]


def _combined(key: str, current_value: Any, imported_value: Any) -> Any:
    """The value that a field of an existing benchmark gets."""
    if key == "download":
        if imported_value not in _DOWNLOAD_RULES:
            return imported_value  # Validation then refuses it.
        return max(current_value, imported_value, key=_DOWNLOAD_RULES.index)

    if key == "public_columns":
        return imported_value

    if key == "private_columns":
        return sorted({*current_value, *imported_value})

    return current_value or imported_value
