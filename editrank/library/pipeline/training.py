"""`distill_verifier` trains a verifier on good edits."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from editrank.library.benchmark_sources import load_benchmark
from editrank.library.errors import InputError, RefusalError
from editrank.library.judge_sources import judge_options
from editrank.library.pipeline.triplets import Triplet, open_triplets, table_triplets
from editrank.library.pipeline.verified_files import DATA, TRIPLETS
from editrank.library.progress import stage_bars
from judging.backends.base import Progress
from judging.distill import SMALL_BASE
from judging.distill.verifier_examples import MAX_EDITS, GoodEdit, split_lessons
from judging.pipeline.work import refusing_disk_errors

logger = logging.getLogger(__name__)


def distill_verifier(
    sources: Sequence[str | os.PathLike[str]] | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    base: str = SMALL_BASE,
    steps: int = 500,
    held_out: int = 60,
    seed: int = 0,
    progress: bool = True,
) -> dict[str, Any]:
    """Train a verifier, and write it to the folder `out`, which `verify` takes as its model.

    Each source holds edits whose instructions are right. It is a table of triplets, a benchmark folder with `outputs`
    in it, or a folder that `verify` has written. The result has the `accuracy` on held-out scenes, before and after
    each stage. Call it again to go on after an interruption.
    """
    folder = Path(out).expanduser()
    paths = [Path(path).expanduser() for path in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    if not paths or steps < 1 or held_out < 1:
        raise InputError("Name a table or a folder of good edits, and at least one step and one held-out edit.")
    if folder.exists() and any(not path.name.startswith(("checkpoint-", "adapter")) for path in folder.glob("*")):
        raise RefusalError(f"{folder} is in use. Choose another name or folder, or delete it.")

    with stage_bars(progress) as show, ExitStack() as stack:
        triplets = chain.from_iterable(_triplets_in(path, stack, show) for path in paths)
        edits = list(islice(_readable(triplets), MAX_EDITS))
        training, tests = split_lessons(edits, held_out, seed, show)

        from judging.distill.verifier import train_verifier  # This imports torch.

        options = judge_options(None, None, {})
        with refusing_disk_errors(folder):
            return train_verifier(
                training, tests, folder, base=base, steps=steps, seed=seed, options=options, progress=show
            )


def _triplets_in(path: Path, stack: ExitStack, progress: Progress) -> Iterator[Triplet]:
    if (path / TRIPLETS).is_file() and (path / DATA).is_dir():
        for table in sorted((path / DATA).glob("*.parquet")):
            yield from table_triplets(table, {"instruction": "recaption"})
    elif path.is_dir():
        yield from stack.enter_context(open_triplets(path / "outputs", load_benchmark(path), {}, progress))()
    else:
        yield from stack.enter_context(open_triplets(path, None, {}, progress))()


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
