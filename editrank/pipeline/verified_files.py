"""Joining the verdicts of all shards into `triplets.jsonl`, a data set and a report."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.media.inputs import Media
from editrank.pipeline.triplets import Triplet
from editrank.pipeline.work import WORK_FOLDER, Result, replacing
from editrank.progress import Progress
from editrank.results.report import data_address, fill_template

TRIPLETS = "triplets.jsonl"
DATA = "data"
REPORT = "report.html"
CARD = "README.md"
WRITES = (TRIPLETS, DATA, REPORT, CARD)
_CHANGED = "The input has changed since some of it was verified. Run this again, with every shard."

#: The values of `lost_at` in their order, each with its words.
STAGES = {
    "unreadable": "A bad row or file",
    "copy": "A copy of its source",
    "blank": "A single colour",
    "unchanged": "No real edit, says the verifier",
    "failed": "No usable reply",
    "low_score": "A score below the threshold",
}
_EXAMPLES = 4

TEXTS = ("id", "model", "category", "instruction", "recaption", "source_caption", "output_caption")
PICTURES = ("source", "output")
#: A row group is held in memory until it has this many rows or bytes.
_GROUP_ROWS = 100
_GROUP_BYTES = 32_000_000
#: A new file starts after this many rows or bytes.
FILE_ROWS = 10_000
FILE_BYTES = 500_000_000


@dataclass
class Verified:
    """What `verify` has written."""

    folder: Path
    #: False while other shards have yet to finish. The counts are then 0.
    complete: bool = True
    total: int = 0
    kept: int = 0
    #: How many triplets were lost at each stage.
    lost: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STAGES, 0))

    @property
    def failed(self) -> int:
        """These are asked again by the next run."""
        return self.lost["failed"]


def _schema() -> Any:
    """The metadata tells `datasets` which columns to decode as pictures."""
    import pyarrow  # The light install lacks it.

    picture = pyarrow.struct([("bytes", pyarrow.binary()), ("path", pyarrow.string())])
    features = {name: {"dtype": "string", "_type": "Value"} for name in TEXTS}
    features |= {name: {"_type": "Image"} for name in PICTURES}

    columns = [(name, pyarrow.string()) for name in TEXTS] + [(name, picture) for name in PICTURES]
    return pyarrow.schema(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


class ParquetShards:
    """Writes kept triplets as Parquet files that `datasets.load_dataset` opens, with the pictures inside."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._schema = _schema()
        self._files = 0
        self._writer: Any = None

        self._group: list[dict[str, object]] = []
        self._group_bytes = 0
        self._file_rows = 0
        self._file_bytes = 0

    def add(self, result: Result, pictures: tuple[Media, ...]) -> None:
        row: dict[str, object] = {name: result[name] for name in TEXTS}
        for name, picture in zip(PICTURES, pictures, strict=True):
            content = picture.content()
            row[name] = {"bytes": content, "path": None}
            self._group_bytes += len(content)

        self._group.append(row)
        if len(self._group) >= _GROUP_ROWS or self._group_bytes >= _GROUP_BYTES:
            self._write_group()
        if self._file_rows >= FILE_ROWS or self._file_bytes >= FILE_BYTES:
            self.close()

    def close(self) -> None:
        """Finish the present file. A further row would start the next."""
        if self._group:
            self._write_group()
        if self._writer:
            self._writer.close()
        self._writer = None
        self._file_rows = 0
        self._file_bytes = 0

    def _write_group(self) -> None:
        import pyarrow
        from pyarrow import parquet

        if self._writer is None:
            self._writer = parquet.ParquetWriter(self._folder / f"train-{self._files:05}.parquet", self._schema)
            self._files += 1
        self._writer.write_table(pyarrow.Table.from_pylist(self._group, self._schema))

        self._file_rows += len(self._group)
        self._file_bytes += self._group_bytes
        self._group = []
        self._group_bytes = 0


def write_verified(
    out: Path, triplets: Iterable[Triplet], results: Iterable[Result], verifier: str, progress: Progress
) -> Verified:
    counts = Verified(out)
    # The first few triplets of each stage, with their pictures.
    examples: dict[str, list[tuple[Result, list[str]]]] = defaultdict(list)

    new_data = out / WORK_FOLDER / "verify" / DATA
    shutil.rmtree(new_data, ignore_errors=True)
    new_data.mkdir()

    with replacing(out / TRIPLETS) as table, closing(ParquetShards(new_data)) as shards:
        for triplet, result in zip_longest(triplets, results):
            pictures = _pictures_of(triplet, result)
            table.write(json.dumps(result, ensure_ascii=False) + "\n")

            stage = result["lost_at"]
            counts.total += 1
            if result["kept"]:
                counts.kept += 1
                shards.add(result, pictures)
            else:
                counts.lost[stage] += 1

            if len(examples[stage]) < _EXAMPLES:
                examples[stage].append((result, [data_address(picture) for picture in pictures]))
            progress("Writing", counts.total, 0)

        if not counts.total:
            raise RefusalError("There is no triplet to verify.")

    _replace_data(out / DATA, new_data)
    context = {"counts": counts, "stages": STAGES, "examples": examples, "verifier": verifier}
    for name, template in ((REPORT, "report.html"), (CARD, "data_card.md")):
        with replacing(out / name) as file:
            file.write(fill_template("editrank.pipeline", template, **context))
    return counts


def _pictures_of(triplet: Triplet | None, result: Result | None) -> tuple[Media, ...]:
    """Open a triplet's files again. They must be the very ones that the result is about."""
    if triplet is None or result is None or (triplet.id, triplet.instruction) != (result["id"], result["instruction"]):
        raise RefusalError(_CHANGED)

    verified_hash = result.pop("pictures", None)
    if verified_hash is None:
        return ()

    pictures = triplet.read()
    if not digest([picture.sha256 for picture in pictures]).startswith(verified_hash):
        raise RefusalError(_CHANGED)
    return pictures


def _replace_data(folder: Path, new_data: Path) -> None:
    folder.mkdir(exist_ok=True)
    for old_file in folder.glob("train-*.parquet"):
        old_file.unlink()
    for new_file in new_data.iterdir():
        new_file.rename(folder / new_file.name)
