"""Joining the verdicts of all shards into `triplets.jsonl`, a data set and a report."""

import json
import shutil
from collections.abc import Iterable
from contextlib import closing
from itertools import zip_longest
from pathlib import Path

from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.judges.base import Progress
from editrank.media.inputs import Media
from editrank.pipeline.funnel import Funnel, Verified
from editrank.pipeline.parquet_shards import ParquetShards
from editrank.pipeline.triplets import Triplet
from editrank.pipeline.work import WORK_FOLDER, Result, replacing

TRIPLETS = "triplets.jsonl"
DATA = "data"
REPORT = "report.html"
CARD = "README.md"
WRITES = (TRIPLETS, DATA, REPORT, CARD)
_CHANGED = "The input has changed since some of it was verified. Run this again, with every shard."


def write_verified(
    out: Path, triplets: Iterable[Triplet], results: Iterable[Result], verifier: str, progress: Progress
) -> Verified:
    funnel = Funnel(out)
    new_data = out / WORK_FOLDER / "verify" / DATA
    shutil.rmtree(new_data, ignore_errors=True)
    new_data.mkdir()

    with replacing(out / TRIPLETS) as table, closing(ParquetShards(new_data)) as shards:
        for triplet, result in zip_longest(triplets, results):
            pictures = _pictures_of(triplet, result)
            table.write(json.dumps(result, ensure_ascii=False) + "\n")
            if result["kept"]:
                shards.add(result, pictures)
            funnel.add(result, pictures)
            progress("Writing", funnel.counts.total, 0)

        if not funnel.counts.total:
            raise RefusalError("There is no triplet to verify.")

    _replace_data(out / DATA, new_data)
    for name, template in ((REPORT, "report.html"), (CARD, "data_card.md")):
        with replacing(out / name) as file:
            file.write(funnel.render(template, verifier))
    return funnel.counts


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
