"""Reading EditReward-Bench, which ranks groups of two to four outputs and stores a row for each pair."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from editrank.agreement.readers import hub, tables
from editrank.agreement.readers.tables import preferred
from editrank.agreement.report import UNNAMED
from editrank.agreement.sets import Item, Key, Ranking, RatedSet
from editrank.cases.tables.columnar import read_columnar
from editrank.errors import RefusalError
from editrank.hub import download_dataset

_EDITREWARD_COLUMNS = {
    "id",
    "dataset",
    "instruction",
    "source_image",
    "candidate_1",
    "candidate_2",
    "ranking",
    "comparison_type",
}


def _download_editreward(folder: Path) -> Path:
    return download_dataset("TIGER-Lab/EditReward-Bench", folder, ["*.parquet"])


def _read_editreward(files: Sequence[Path], scratch: Path) -> RatedSet:
    """The set ranks groups of two to four outputs, and stores a row for each pair."""
    rated = RatedSet("EditReward-Bench")
    pairs_by_case: dict[str, list[Ranking]] = defaultdict(list)
    # Within a group, the data names each output by a letter.
    key_by_letter: dict[tuple[str, str], Key] = {}

    for where, row in read_columnar(files):
        case_id = _case_id(where, row)
        letters = re.findall(r"[A-D]", str(row["comparison_type"])) or ["A", "B"]
        preference = _preference(where, str(row["ranking"]), letters)
        source = hub._embedded_picture(where, row, "source_image", scratch)
        rated.pictures[case_id] = source.sha256

        for number, letter in enumerate(letters, 1):
            if (case_id, letter) in key_by_letter:
                continue
            model = row.get(f"model_{number}")
            if not model or (case_id, model) in rated.items:
                model = UNNAMED + letter

            output = hub._embedded_picture(where, row, f"candidate_{number}", scratch)
            rated.items[case_id, model] = Item(tables.text(where, row, "instruction"), source, output)
            key_by_letter[case_id, letter] = (case_id, model)

        first = key_by_letter[case_id, letters[0]]
        second = key_by_letter[case_id, letters[1]]
        pairs_by_case[case_id].append(preferred(first, second, preference))

    for pairs in pairs_by_case.values():
        rated.rankings += _joined(pairs)
    return rated


def _case_id(where: str, row: dict[str, Any]) -> str:
    """The authors group the rows of a three or a four by the start of their id. A pair stands alone."""
    row_id = tables.text(where, row, "id")
    if row["dataset"] == "2pair":
        group = row_id
    elif "_" in row_id:
        group = row_id.split("_")[0]
    else:
        group = row_id[:10]
    return f"{row['dataset']}/{group}"


def _preference(where: str, ranking: str, letters: Sequence[str]) -> int:
    """Read a ranking such as "B>A" as 1 if the first of `letters` is better, -1 if it is worse, and 0 for a tie."""
    match = re.fullmatch(r"(?P<left>[A-D])(?P<sign>[<=>])(?P<right>[A-D])(=\w+)?", ranking.replace(" ", ""))
    if not match or sorted([match["left"], match["right"]]) != sorted(letters):
        raise RefusalError(f"{where}: '{ranking}' is no ranking of {' and '.join(letters)}.")

    for_left = {">": 1, "<": -1, "=": 0}[match["sign"]]
    return for_left if match["left"] == letters[0] else -for_left


def _joined(pairs: list[Ranking]) -> list[Ranking]:
    """Join a group's pairs into one ranking. Pairs that make none, through a tie, a gap or a cycle, stay pairs."""
    members: set[Key] = set()
    for pair in pairs:
        members.update(pair.best_first)
    wins = Counter(pair.best_first[0] for pair in pairs if not pair.tied)

    # In a whole order, the worst output wins no pair, the next one wins one, and so on.
    is_whole_order = sorted(wins[key] for key in members) == list(range(len(members)))
    if not is_whole_order:
        return pairs

    best_first = sorted(members, key=lambda key: -wins[key])
    return [Ranking(tuple(best_first))]
