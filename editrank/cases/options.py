"""How to read a table that was not written for EditRank, and the words in which each kind of caller says so."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from editrank.cases.tables.limits import LOCALLY, TableLimits

ABOUT_FILE = "benchmark.json"
#: Writes some of `columns`, `split` and `encoding` in the way that one kind of caller gives them.
Wording = Callable[[Mapping[str, Any]], str]


def in_about_file(options: Mapping[str, Any]) -> str:
    """This suits any caller, even one that has no options of its own."""
    return f"{json.dumps(options, ensure_ascii=False)} in the folder's {ABOUT_FILE}"


def as_flags(options: Mapping[str, Any]) -> str:
    flags = [f"--column {_quoted(pair)}" for pair in as_pairs(options.get("columns", {}))]
    flags += [f"--{name} {_quoted(value)}" for name, value in options.items() if name != "columns"]
    return " ".join(flags)


def as_arguments(options: Mapping[str, Any]) -> str:
    arguments = [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in options.items()]
    return f"load_benchmark(..., {', '.join(arguments)})"


def as_fields(options: Mapping[str, Any]) -> str:
    """The admin's form has a field for each option."""
    entries = []
    for name, value in options.items():
        text = ", ".join(as_pairs(value)) if name == "columns" else value
        entries.append(f'"{text}" in the field {name.title()}')
    return " and ".join(entries)


def as_pairs(columns: Mapping[str, str]) -> list[str]:
    return [f"{ours}={theirs}" for ours, theirs in columns.items()]


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[-\w=/.{}]+", word) else shlex.quote(word)


@dataclass(frozen=True)
class TableOptions:
    """How to read a table that was not written for EditRank."""

    #: For each of our columns, the table's column or a pattern of several. An empty text leaves ours unused.
    columns: Mapping[str, str] = field(default_factory=dict)
    #: Which of a data set's splits to read, such as "dev".
    split: str = ""
    #: None means UTF-8, or what the file's byte order mark says.
    encoding: str | None = None
    wording: Wording = field(default=in_about_file, compare=False)
    limits: TableLimits = LOCALLY

    @property
    def given(self) -> dict[str, Any]:
        """The options that have a value."""
        values = {"columns": dict(self.columns), "split": self.split, "encoding": self.encoding}
        return {name: value for name, value in values.items() if value}

    def advice(self, **options: Any) -> str:
        """Tell this caller how to give these options, as in "--split dev"."""
        return self.wording(options)
