"""Joining the proposals of all shards into a benchmark folder."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from editrank.errors import RefusalError
from editrank.pipeline.model import Model
from editrank.pipeline.pictures import SeenPictures
from editrank.pipeline.taxonomy import Subtask
from editrank.pipeline.work import Result, replacing
from editrank.protocols.fields import PROPOSED_BY

CASES = "cases.jsonl"
#: It names each picture that has no case, with the reason.
LEFT_OUT = "left-out.txt"
WRITES = (CASES, LEFT_OUT)


@dataclass
class Proposals:
    """What `propose` has written."""

    folder: Path
    #: False while other shards have yet to finish. The counts are then 0.
    complete: bool = True
    pictures: int = 0
    #: The pictures that have no case, and those of them on which the model failed.
    left_out: int = 0
    failed: int = 0
    #: The number of cases in each sub-task. A case counts once, whatever its languages.
    categories: dict[str, int] = field(default_factory=dict)

    @property
    def cases(self) -> int:
        return sum(self.categories.values())


def write_benchmark(
    out: Path,
    work_folder: Path,
    results: Iterable[Result],
    taxonomy: Sequence[Subtask],
    quota: int | None,
    model: Model | None,
) -> Proposals:
    """Write the table of cases. Duplicates and the quota are looked at again, since no shard sees the others."""
    _check_not_edited(out / CASES, work_folder)
    proposals = Proposals(out)
    groups = {subtask.key: subtask.group for subtask in taxonomy}
    seen = SeenPictures()

    with replacing(out / CASES) as table, replacing(out / LEFT_OUT) as left_out:
        for result in results:
            reason = result.get("left_out")
            if not reason and (twin := seen.twin_or_add(result["picture"], result["likeness"])):
                reason = f"It looks the same as {twin}."

            rows = [] if reason else list(_rows_of(result, proposals, quota))
            for row in rows:
                extras = {"group": groups.get(row["category"]), PROPOSED_BY: model.name if model else ""}
                row |= {column: value for column, value in extras.items() if value}
                table.write(json.dumps(row, ensure_ascii=False) + "\n")

            proposals.pictures += 1
            proposals.failed += result.get("failed", False)
            if not rows:
                proposals.left_out += 1
                left_out.write(f"{result['picture']}: {reason or 'Its sub-tasks had reached their quota.'}\n")

        # The hash is noted before the table appears, so that a kill in between cannot make it look edited.
        table.flush()
        (work_folder / f"wrote-{_hash_of(Path(table.name))}").touch()
    return proposals


def _rows_of(result: Result, proposals: Proposals, quota: int | None) -> Iterator[dict[str, str]]:
    """Yield a picture's rows that fit the quota, and count them in `proposals`."""
    name = result["name"]
    for number, (category, texts) in enumerate(result["instructions"].items(), 1):
        count = proposals.categories.get(category, 0)
        if quota and count >= quota:
            continue

        proposals.categories[category] = count + 1
        case = {"id": f"{name}-{number}", "category": category, "source": f"source/{name}.png"}
        for language, instruction in texts.items():
            yield case | {"language": language, "instruction": instruction}


def _check_not_edited(table: Path, work_folder: Path) -> None:
    if table.exists() and not (work_folder / f"wrote-{_hash_of(table)}").exists():
        raise RefusalError(f"{table} was edited since it was proposed. Move it away, and run this again.")


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
