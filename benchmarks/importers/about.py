"""Read `benchmark.json`, in which a folder of cases gives its name, its licence and what is private."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.importers import records
from benchmarks.importers.tables import column_name, read_rows

ABOUT_FILE = "benchmark.json"
#: The file's keys that hold text, with the most characters that each may have.
ABOUT = {
    "name": 100,
    "description": 4000,
    "licence": 1000,
    "credit": 1000,
    "citation": 4000,
    "url": 200,
    "download": 20,
}
_KEYS = (*ABOUT, "protocol", "private", "private_columns")


@dataclass(frozen=True)
class About:
    """What `benchmark.json` says."""

    #: Values for the benchmark's own fields.
    fields: dict[str, Any] = field(default_factory=dict)
    protocol: str | None = None
    warnings: list[str] = field(default_factory=list)


def read_about(folder: Path, columns: Collection[str]) -> About:
    """Read the folder's `benchmark.json`, if it has one. `columns` are the extra columns of its cases."""
    paths = sorted(path for path in folder.iterdir() if path.name.lower() == ABOUT_FILE)
    if not paths:
        return About()

    _, row = next(read_rows(paths[0], ()), ("", {}))
    if "license" in row:
        row.setdefault("licence", row.pop("license"))

    fields: dict[str, Any] = {}
    for key, limit in ABOUT.items():
        fields[key] = records.text(ABOUT_FILE, row, key, limit, required=False)
    fields["private"], fields["private_columns"] = _privacy(row)

    warnings = _key_warnings(row)
    warnings += _unmatched_columns(fields["private_columns"], columns)

    protocol = records.text(ABOUT_FILE, row, "protocol", required=False) or None
    filled_fields = {key: value for key, value in fields.items() if value}
    return About(filled_fields, protocol, warnings)


def _key_warnings(row: dict[str, Any]) -> list[str]:
    if not row:
        return [f"{ABOUT_FILE} is empty, so it keeps nothing back."]

    unknown_keys = [key for key in row if key not in _KEYS]
    return [f"{ABOUT_FILE}: the key '{key[:60]}' is not known, and was ignored. {_advice(key)}" for key in unknown_keys]


def _privacy(row: dict[str, Any]) -> tuple[bool, list[str]]:
    """Return whether the whole benchmark is private, and which columns are. `private` may list columns too."""
    private = row.get("private") or False
    columns = row.get("private_columns") or []
    if isinstance(columns, str):
        columns = columns.split(",")
    if not isinstance(columns, list):
        raise RefusalError(f"{ABOUT_FILE}: 'private_columns' must be a list of column names.")

    if isinstance(private, list):
        columns = [*columns, *private]
        private = False
    if not isinstance(private, bool):
        raise RefusalError(f"{ABOUT_FILE}: 'private' must be true or false.")

    names = (records.text(ABOUT_FILE, {"private_columns": name}, "private_columns", 200) for name in columns)
    return private, sorted(set(map(column_name, names)))


def _unmatched_columns(private: Collection[str], columns: Collection[str]) -> list[str]:
    """Warn of private columns that no case has.

    A likely typo is refused, because the column that was meant would be published at once.
    """
    public = set(columns) - set(private)
    warnings = []
    for column in sorted(set(private) - set(columns)):
        warning = f"{ABOUT_FILE}: no case has an extra column '{column}' to keep private."
        if nearest := difflib.get_close_matches(column, public, n=1, cutoff=0.8):
            raise RefusalError(f"{warning} Did you mean '{nearest[0]}'?")
        warnings.append(warning)
    return warnings


def _advice(key: str) -> str:
    if nearest := difflib.get_close_matches(key, _KEYS, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"The keys are: {', '.join(_KEYS)}."
