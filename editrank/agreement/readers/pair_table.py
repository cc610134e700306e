"""Reading a table with a row for each pair of outputs, which says which of the two the raters preferred."""

from pathlib import Path
from typing import Any

from editrank.agreement.readers import values
from editrank.agreement.report import UNNAMED
from editrank.agreement.sets import Item, Key, Ranking, RatedSet, file_medium
from editrank.cases.tables.reader import has_columns
from editrank.errors import RefusalError
from editrank.media.facts import Kind

#: A preference is 1 for the first output, -1 for the second, and 0 for a tie.
_PREFERENCES = {"a": 1, "1": 1, "left": 1, "b": -1, "-1": -1, "right": -1, "tie": 0, "0": 0}
_PAIR_COLUMNS = ("case_id", "source", "instruction", "model_a", "model_b", "output_a", "output_b")


def holds_pairs(table: Path, encoding: str | None) -> bool:
    """Whether the table is one of pairs."""
    return has_columns(table, ("preference",), values.encoding_of(table, encoding))


def read_pairs(table: Path, kind: Kind = Kind.IMAGE, encoding: str | None = None) -> RatedSet:
    rated = RatedSet(table.stem)
    for where, row in values.rows(table, ("preference",), _PAIR_COLUMNS, encoding):
        answer = values.text(where, row, "preference").lower()
        if answer not in _PREFERENCES:
            raise RefusalError(f"{where}: the preference '{answer}' is none of {', '.join(_PREFERENCES)}.")

        first = _read_side(rated, table.parent, where, row, "a", kind)
        second = _read_side(rated, table.parent, where, row, "b", kind)
        rated.rankings.append(preferred(first, second, _PREFERENCES[answer]))

    if not rated.rankings:
        raise RefusalError(f"{table.name} holds no pairs.")
    return rated


def preferred(first: Key, second: Key, preference: int) -> Ranking:
    """The ranking of two outputs that a preference of 1, -1 or 0 means."""
    best_first = (second, first) if preference < 0 else (first, second)
    return Ranking(best_first, tied=preference == 0)


def add_item(rated: RatedSet, where: str, key: Key, item: Item) -> Key:
    """Add an output to the set and return its key. It may come again in other rows, but only with the same files."""
    case_id, model = key
    known = rated.items.setdefault(key, item)
    if known.output.sha256 != item.output.sha256 or known.source.sha256 != item.source.sha256:
        raise RefusalError(f"{where}: an earlier row gives {model} other pictures for the case {case_id}.")

    rated.pictures[case_id] = item.source.sha256
    return key


def _read_side(rated: RatedSet, folder: Path, where: str, row: dict[str, Any], side: str, kind: Kind) -> Key:
    if "source" not in row:  # without pictures, only ready scores can be tested
        return values.text(where, row, "case_id"), values.text(where, row, f"model_{side}")

    source = values.text(where, row, "source").replace("\\", "/")
    output = values.text(where, row, f"output_{side}").replace("\\", "/")
    instruction = values.text(where, row, "instruction")
    item = Item(instruction, file_medium(folder / source, kind), file_medium(folder / output, kind))

    case_id = str(row.get("case_id", f"{source}: {instruction}"))
    model = str(row.get(f"model_{side}", UNNAMED + output))
    return add_item(rated, where, (case_id, model), item)
