"""A table with a row for each pair of outputs, and which of the two the raters preferred."""

from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.importers.tables import has_columns, read_rows
from judging.agreement.readers import values
from judging.agreement.report import UNNAMED
from judging.agreement.sets import Item, Key, Ranking, RatedSet, file_medium

PREFERENCES = {"a": 1, "1": 1, "left": 1, "b": -1, "-1": -1, "right": -1, "tie": 0, "0": 0}


def recognises(table: Path) -> bool:
    return has_columns(table, ("preference",))


def read(table: Path) -> RatedSet:
    rated = RatedSet(table.stem)
    for where, row in read_rows(table, ("preference",)):
        answer = values.text(where, row, "preference").lower()
        if answer not in PREFERENCES:
            raise RefusalError(f"{where}: the preference '{answer}' is none of {', '.join(PREFERENCES)}.")
        first, second = (_side(rated, table.parent, where, row, side) for side in "ab")
        rated.rankings.append(preferred(first, second, PREFERENCES[answer]))
    if not rated.rankings:
        raise RefusalError(f"{table.name} holds no pairs.")
    return rated


def preferred(first: Key, second: Key, preference: int) -> Ranking:
    return Ranking((second, first) if preference < 0 else (first, second), tied=preference == 0)


def add_item(rated: RatedSet, where: str, key: Key, item: Item) -> Key:
    known = rated.items.setdefault(key, item)
    if (known.output.sha256, known.source.sha256) != (item.output.sha256, item.source.sha256):
        raise RefusalError(f"{where}: an earlier row gives {key[1]} other pictures for the case {key[0]}.")
    rated.pictures[key[0]] = item.source.sha256
    return key


def _side(rated: RatedSet, folder: Path, where: str, row: dict[str, Any], side: str) -> Key:
    if "source" not in row:  # without pictures, only ready scores can be tested
        return values.text(where, row, "case_id"), values.text(where, row, f"model_{side}")
    source, output = (values.text(where, row, column).replace("\\", "/") for column in ("source", f"output_{side}"))
    instruction = values.text(where, row, "instruction")
    key = (str(row.get("case_id", f"{source}: {instruction}")), str(row.get(f"model_{side}", UNNAMED + output)))
    return add_item(rated, where, key, Item(instruction, file_medium(folder / source), file_medium(folder / output)))
