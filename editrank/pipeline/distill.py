"""`distill_verifier` trains a verifier on good edits."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from editrank.cases.tables.decoding import ignore_notice
from editrank.errors import InputError, RefusalError, require_full_install
from editrank.known.loading import load_benchmark
from editrank.pipeline.triplets import Triplet, benchmark_triplets, table_triplets
from editrank.pipeline.verified_files import DATA, TRIPLETS
from editrank.pipeline.verifier_examples import MAX_EDITS, GoodEdit, split_examples
from editrank.pipeline.work import refusing_disk_errors
from editrank.progress import Progress, stage_bars
from editrank.training import SMALL_BASE

logger = logging.getLogger(__name__)

USUAL_STEPS = 500


def distill_verifier(
    sources: Sequence[str | os.PathLike[str]] | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    name: str | None = None,
    base: str = SMALL_BASE,
    steps: int = USUAL_STEPS,
    held_out: int = 60,
    seed: int = 0,
    encoding: str | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Train a verifier, and write it to the folder `out`, which `verify` takes as its model.

    Each source holds edits whose instructions are right. It is a table of triplets, a benchmark folder with `outputs`
    in it, or a folder that `verify` has written. `encoding` is for tables that are not UTF-8. Reports call the verifier
    by its `name`, or else by its folder's.

    The result names the stage that was `kept`, which may be the base model. It also has each stage's `accuracy` on
    held-out scenes. Call it again to go on after an interruption.
    """
    require_full_install("Training a verifier", "peft")
    folder = Path(out).expanduser()
    paths = [Path(path).expanduser() for path in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    if not paths or steps < 1 or held_out < 1:
        raise InputError("Name a table or a folder of good edits, and at least one step and one held-out edit.")
    if folder.exists() and any(not path.name.startswith(("checkpoint-", "adapter")) for path in folder.glob("*")):
        raise RefusalError(f"{folder} is in use. Choose another name or folder, or delete it.")

    with stage_bars(progress) as show, ExitStack() as stack:
        triplets = chain.from_iterable(_triplets_in(path, encoding, stack, show) for path in paths)
        edits = list(islice(_readable(triplets), MAX_EDITS))
        if next(triplets, None):
            logger.warning("Only the first %d edits are used.", MAX_EDITS)
        examples = split_examples(edits, held_out, seed, show)

        from editrank.pipeline.verifier_training import train_verifier  # This imports torch.

        name = name or folder.resolve().name
        with refusing_disk_errors(folder):
            return train_verifier(examples, folder, name, base, steps, seed, show)


def _triplets_in(path: Path, encoding: str | None, stack: ExitStack, progress: Progress) -> Iterator[Triplet]:
    if (path / TRIPLETS).is_file() and (path / DATA).is_dir():
        if encoding:
            logger.warning("%s was written by verify, so the encoding is not used for it.", path)
        for table in sorted((path / DATA).glob("*.parquet")):
            yield from table_triplets(table, {"instruction": "recaption"}, notify=ignore_notice)()
    elif path.is_dir():
        benchmark = load_benchmark(path, encoding=encoding)
        yield from stack.enter_context(benchmark_triplets(path / "outputs", benchmark, progress))()
    else:
        yield from table_triplets(path, {}, encoding)()


def _readable(triplets: Iterable[Triplet]) -> Iterator[GoodEdit]:
    for triplet in triplets:
        try:
            source, output = triplet.read()
            source.load()
            output.load()
        except RefusalError as error:
            logger.warning("An edit is left out. %s", error)
        else:
            yield GoodEdit(source, output, triplet.instruction)
