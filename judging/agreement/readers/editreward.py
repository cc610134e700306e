"""EditReward-Bench: groups of two to four outputs, stored as a row for each pair."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from benchmarks.errors import RefusalError
from benchmarks.hub import download_dataset
from benchmarks.importers.columnar import read_columnar
from judging.agreement.readers import hub, values
from judging.agreement.readers.pair_table import preferred
from judging.agreement.report import UNNAMED
from judging.agreement.sets import Item, Key, Ranking, RatedSet

COLUMNS = {"id", "dataset", "instruction", "source_image", "candidate_1", "candidate_2", "ranking", "comparison_type"}
SPLIT = "train"


def download(folder: Path) -> Path:
    return download_dataset("TIGER-Lab/EditReward-Bench", folder, ["*.parquet"])


def read(files: Sequence[Path], scratch: Path) -> RatedSet:
    rated = RatedSet("EditReward-Bench")
    pairs: dict[str, list[Ranking]] = defaultdict(list)
    keys: dict[tuple[str, str], Key] = {}
    for where, row in read_columnar(files):
        name = values.text(where, row, "id")
        # The authors group threes and fours by the start of the id. A pair stands alone.
        start = name if row["dataset"] == "2pair" else name.split("_")[0] if "_" in name else name[:10]
        case, letters = f"{row['dataset']}/{start}", re.findall(r"[A-D]", str(row["comparison_type"])) or ["A", "B"]
        preference = _preference(where, str(row["ranking"]), letters)
        source = hub.embedded_picture(where, row, "source_image", scratch)
        rated.pictures[case] = source.sha256
        for number, letter in enumerate(letters, 1):
            if (case, letter) not in keys:
                model = row.get(f"model_{number}")
                key = keys[case, letter] = (
                    case,
                    model if model and (case, model) not in rated.items else UNNAMED + letter,
                )
                output = hub.embedded_picture(where, row, f"candidate_{number}", scratch)
                rated.items[key] = Item(values.text(where, row, "instruction"), source, output)
        pairs[case].append(preferred(keys[case, letters[0]], keys[case, letters[1]], preference))
    rated.rankings = [ranking for group in pairs.values() for ranking in _joined(group)]
    return rated


def _preference(where: str, ranking: str, letters: Sequence[str]) -> int:
    match = re.fullmatch(r"([A-D])([<=>])([A-D])(=\w+)?", ranking.replace(" ", ""))
    if not match or sorted([match[1], match[3]]) != sorted(letters):
        raise RefusalError(f"{where}: '{ranking}' is no ranking of {' and '.join(letters)}.")
    return {">": 1, "<": -1, "=": 0}[match[2]] * (1 if match[1] == letters[0] else -1)


def _joined(pairs: list[Ranking]) -> list[Ranking]:
    """One order of the whole group. Pairs that make none, through a tie, a gap or a cycle, stay pairs."""
    members = {key for pair in pairs for key in pair.best_first}
    wins = Counter(pair.best_first[0] for pair in pairs if not pair.tied)
    if sorted(wins[key] for key in members) != list(range(len(members))):
        return pairs
    return [Ranking(tuple(sorted(members, key=lambda key: -wins[key])))]
