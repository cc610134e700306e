"""Read the files that describe a folder of cases: `benchmark.json` and `protocol.yaml`."""

import difflib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from editrank.cases import records
from editrank.cases.options import ABOUT_FILE, TableOptions, clean_mapping
from editrank.cases.records import Dataset
from editrank.cases.tables.limits import MAX_COLUMNS
from editrank.cases.tables.text_files import json_values, make_row, read_text
from editrank.errors import RefusalError
from editrank.protocols import get_protocol
from editrank.protocols.base import Protocol
from editrank.protocols.fields import column_name
from editrank.protocols.files import SUFFIXES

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
_KEYS = (*ABOUT, "protocol", "private", "public_columns", "private_columns", "columns", "split", "encoding")


def with_about(folder: Path, dataset: Dataset) -> Dataset:
    """Add what the folder's `benchmark.json` says of the benchmark, if it has one."""
    row = _about_row(folder)
    if row is None:
        return dataset

    if "license" in row and "licence" not in row:
        row["licence"] = row.pop("license")

    fields: dict[str, Any] = {}
    for key, limit in ABOUT.items():
        fields[key] = records.text(ABOUT_FILE, row, key, limit, required=False)
    fields["private"], fields["private_columns"] = _privacy(row)

    columns = {column for case in dataset.records for column in case.extras}
    warnings = _key_warnings(row)
    warnings += _unmatched_columns(fields["private_columns"], columns)

    protocol = records.text(ABOUT_FILE, row, "protocol", required=False) or None
    if protocol and dataset.protocol and protocol != dataset.protocol:
        warnings.append(f"{ABOUT_FILE}: the protocol '{protocol}' was not used, because the folder has one of its own.")

    filled_fields = {key: value for key, value in fields.items() if value}
    if "public_columns" in row:  # An empty list counts too, since it replaces an earlier one.
        public = filled_fields["public_columns"] = _column_names("public_columns", row["public_columns"])
        warnings += _unpublished_columns(public, fields["private_columns"], columns)

    notices = [*dict.fromkeys(warnings), *dataset.notices]
    return replace(dataset, protocol=dataset.protocol or protocol, about=filled_fields, notices=notices)


def with_saved_options(folder: Path, options: TableOptions) -> TableOptions:
    """Add what the folder's `benchmark.json` says about its table. The given options go first."""
    row = _about_row(folder) or {}
    columns = row.get("columns") or {}
    if not isinstance(columns, dict) or not all(isinstance(theirs, str) for theirs in columns.values()):
        raise RefusalError(f"""{ABOUT_FILE}: 'columns' must be an object such as {{"instruction": "prompt"}}.""")

    return replace(
        options,
        columns=clean_mapping(columns.items()) | clean_mapping(options.columns.items()),
        split=options.split.strip() or records.text(ABOUT_FILE, row, "split", 100, required=False),
        encoding=options.encoding or records.text(ABOUT_FILE, row, "encoding", 100, required=False) or None,
    )


def describing_files(folder: Path) -> list[Path]:
    """List the folder's `benchmark.json` and `protocol.yaml`, in any letter case."""
    names = (ABOUT_FILE, *(f"protocol{suffix}" for suffix in SUFFIXES))
    return sorted(path for path in folder.iterdir() if path.name.lower() in names)


def read_protocol_file(folder: Path) -> Protocol | None:
    """Read the folder's `protocol.yaml`, if it has one."""
    paths = list(filter(_is_yaml, describing_files(folder)))
    if len(paths) > 1:
        raise RefusalError(f"The folder holds {' and '.join(path.name for path in paths)}. Keep only one.")
    return find_protocol(str(paths[0])) if paths else None


def find_protocol(name: str) -> Protocol:
    """Return the registered protocol with this key, or the one in the file with this path."""
    path = Path(name)
    if not _is_yaml(path):
        return get_protocol(name)

    from editrank.protocols.files.reading import read_protocol  # Its parsers are slow to import.

    return read_protocol(read_text(path.expanduser()), path.name)


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _about_row(folder: Path) -> dict[str, Any] | None:
    paths = [path for path in describing_files(folder) if not _is_yaml(path)]
    if not paths:
        return None

    match [value for _, value in json_values(ABOUT_FILE, read_text(paths[0]))]:
        case [] | [[]]:
            return {}
        case [dict(values)] | [[dict(values)]]:
            _, row = make_row(ABOUT_FILE, values.items())
            return row
    raise RefusalError(f"""{ABOUT_FILE} must hold one JSON object, such as {{"name": "My benchmark"}}.""")


def _key_warnings(row: dict[str, Any]) -> list[str]:
    if not row:
        return [f"{ABOUT_FILE} is empty, so it changes nothing."]

    unknown_keys = [key for key in row if key not in _KEYS]
    return [f"{ABOUT_FILE}: the key '{key[:60]}' is not known, and was ignored. {_advice(key)}" for key in unknown_keys]


def _privacy(row: dict[str, Any]) -> tuple[bool, list[str]]:
    """Return whether the whole benchmark is private, and which columns are. `private` may list columns too."""
    private = row.get("private") or False
    columns = _column_names("private_columns", row.get("private_columns"))

    if isinstance(private, list):
        columns = _column_names("private_columns", [*columns, *private])
        private = False
    if not isinstance(private, bool):
        raise RefusalError(f"{ABOUT_FILE}: 'private' must be true or false.")
    return private, columns


def _column_names(key: str, value: object) -> list[str]:
    """Read a list of columns, or a text with commas between them."""
    listed = value or []
    if isinstance(listed, str):
        listed = listed.split(",")
    if not isinstance(listed, list) or len(listed) > MAX_COLUMNS:
        raise RefusalError(f"{ABOUT_FILE}: '{key}' must be a list of up to {MAX_COLUMNS:,} column names.")

    names = (records.text(ABOUT_FILE, {key: name}, key, 200) for name in listed)
    return sorted(set(map(column_name, names)))


def _unpublished_columns(public: Collection[str], private: Collection[str], columns: Collection[str]) -> list[str]:
    """Warn of the public columns that visitors will not get."""
    warnings = []
    for column in public:
        if column in private:
            warnings.append(f"{ABOUT_FILE}: '{column}' is listed as public and as private, so it stays private.")
        elif column not in columns:
            warnings.append(f"{ABOUT_FILE}: no case has an extra column '{column}' to make public.")
    return warnings


def _unmatched_columns(private: Collection[str], columns: Collection[str]) -> list[str]:
    """Warn of private columns that no case has.

    A likely typo is refused, because the column that was meant could be published at once.
    """
    warnings = []
    for column in sorted(set(private) - set(columns)):
        warning = f"{ABOUT_FILE}: no case has an extra column '{column}' to keep private."
        if meant := column_meant(column, set(columns) - set(private)):
            raise RefusalError(f"{warning} Did you mean '{meant}'?")
        warnings.append(warning)
    return warnings


def column_meant(name: str, columns: Collection[str]) -> str | None:
    """The column of which `name` looks like a misspelling."""
    return next(iter(difflib.get_close_matches(name, columns, n=1, cutoff=0.8)), None)


def _advice(key: str) -> str:
    if nearest := difflib.get_close_matches(key, _KEYS, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"The keys are: {', '.join(_KEYS)}."
