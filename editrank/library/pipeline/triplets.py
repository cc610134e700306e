"""Reading triplets of a source, an instruction and an output: from a table, or from a benchmark's outputs."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from benchmarks.importers import columns as mappings
from benchmarks.importers import records
from benchmarks.importers.case_tables import is_table
from benchmarks.importers.embedded import EmbeddedCell
from benchmarks.importers.streaming import stream_rows
from benchmarks.media.facts import Kind
from editrank.library.benchmark import Benchmark, Case
from editrank.library.bundle_results import BundleEdits
from editrank.library.errors import InputError, RefusalError
from editrank.library.media import Media, as_media, file_media
from judging.backends.base import Progress
from leaderboard.intake.bundles import open_path
from leaderboard.intake.check import check_bundle
from leaderboard.intake.limits import Limits
from leaderboard.intake.report import Report

logger = logging.getLogger(__name__)

REQUIRED = ("source", "instruction", "output")


@dataclass(frozen=True)
class Triplet:
    id: str
    model: str
    category: str
    instruction: str
    #: Gives the source and the output. It raises the reason why a bad row cannot be used.
    read: Callable[[], tuple[Media, Media]]
    #: The output's file, as its table or its upload names it.
    path: str = ""


#: Starts at the first triplet each time that it is called.
Triplets = Callable[[], Iterator[Triplet]]


@contextmanager
def open_triplets(
    path: Path, benchmark: Benchmark | None, columns: Mapping[str, str], progress: Progress
) -> Iterator[Triplets]:
    """With a benchmark, `path` holds outputs in the upload layout. Without one, it is a table of triplets."""
    if benchmark is None:
        if not path.is_file() or not is_table(path):
            raise InputError(f"{path} is no table of triplets. For a folder or a zip of outputs, name their benchmark.")
        yield partial(table_triplets, path, columns)
        return

    if benchmark.protocol.medium != Kind.IMAGE:
        raise InputError(f"{benchmark.name} has videos, and only pictures can be verified.")
    with open_path(path, Limits()) as bundle:
        report = check_bundle(bundle, benchmark.expected(), Limits(), partial(progress, "Checking"))
        for hint in report.hints:
            logger.warning("%s", hint)
        yield partial(_bundle_triplets, BundleEdits(bundle, report, benchmark, baseline=False), report, benchmark)


def table_triplets(table: Path, columns: Mapping[str, str]) -> Iterator[Triplet]:
    header = [name for ours in REQUIRED for name in mappings.columns_used(columns.get(ours, ours))]
    for number, row in enumerate(stream_rows(table, header), 1):
        if isinstance(row, RefusalError):
            yield Triplet(str(number), "", "", "", partial(_refuse, str(row)))
        else:
            yield _row_triplet(table, number, *row, columns)


def _row_triplet(table: Path, number: int, where: str, cells: dict[str, Any], columns: Mapping[str, str]) -> Triplet:
    texts = {"id": str(number), "model": "", "category": "", "instruction": ""}
    try:
        row = mappings.renamed(where, cells, columns)
        for column, usual in texts.items():
            texts[column] = records.text(where, row, column, required=column == "instruction") or usual
    except RefusalError as error:
        return Triplet(**texts, read=partial(_refuse, str(error)))

    def read() -> tuple[Media, Media]:
        return _picture(table, where, row, "source"), _picture(table, where, row, "output")

    output = row.get("output")
    return Triplet(**texts, read=read, path=output if isinstance(output, str) else "")


def _picture(table: Path, where: str, row: Mapping[str, Any], column: str) -> Media:
    """A path starts at the table's folder, unless it is absolute."""
    cell = row.get(column)
    if isinstance(cell, EmbeddedCell):
        return file_media(cell.open_only_file, f"{where}: '{column}'", Kind.IMAGE)

    name = records.text(where, row, column, 1000)
    path = table.parent / name.replace("\\", "/")
    return file_media(partial(_open, path, f"{where}: {name}"), f"{where}: {name}", Kind.IMAGE)


def _open(path: Path, origin: str) -> IO[bytes]:
    try:
        if path.is_file():
            return path.open("rb")
    except OSError as error:
        raise InputError(f"{origin} cannot be read: {error.strerror}.") from error
    raise InputError(f"{origin} is not there.")


def _bundle_triplets(edits: BundleEdits, report: Report, benchmark: Benchmark) -> Iterator[Triplet]:
    """A case that has no file gives no triplet. Each turn is one, and starts from the output of the turn before."""
    for model in report.models:
        problems = edits.problems_of(model)
        paths = {(benchmark.all_cases[match.target.case], match.target.slot): match.path for match in model.matched}
        answered = {case for case, _ in paths} | set(problems)

        for case in filter(answered.__contains__, benchmark):
            edit = edits.edit_of(model.name, case)
            for index, slot in enumerate(case.slots):
                if edit:
                    read = partial(_pair, case, edit.outputs, index)
                else:
                    read = partial(_refuse, problems.get(case, f"{case.name} lacks one of its outputs."))
                instruction = benchmark.instruction_of(case, slot)
                yield Triplet(case.id + slot, model.name, case.category, instruction, read, paths.get((case, slot), ""))


def _pair(case: Case, outputs: tuple[Any, ...], index: int) -> tuple[Media, Media]:
    source = outputs[index - 1] if case.turns and index else case.source
    return as_media(source, "The source"), as_media(outputs[index], "The output")


def _refuse(reason: str) -> tuple[Media, Media]:
    raise InputError(reason)
