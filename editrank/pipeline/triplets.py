"""Reading triplets of a source, an instruction and an output: from a table, or from a benchmark's outputs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

from editrank.cases import records
from editrank.cases.benchmark import Benchmark, Case
from editrank.cases.languages import language_name
from editrank.cases.options import clean_mapping, columns_used, renamed
from editrank.cases.tables.decoding import Notify, log_notice, offering_encoding
from editrank.cases.tables.limits import STREAMED
from editrank.cases.tables.reader import EmbeddedCell, is_table, stream_rows
from editrank.cases.tables.text_files import KEY
from editrank.errors import InputError, RefusalError
from editrank.evaluation.bundle_results import answers_of
from editrank.media.facts import Kind
from editrank.media.inputs import Media, as_media, file_media
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import LOCAL_LIMITS, Bundle
from editrank.outputs.check import check_bundle
from editrank.outputs.report import Report, expected_of
from editrank.progress import Progress
from editrank.protocols.base import ROLES
from editrank.results.result import cases_to_score

REQUIRED = ("source", "instruction", "output")
COLUMNS = (*REQUIRED, "id", "model", "category")
ENCODING_EXAMPLE = '--encoding windows-1252, or in Python encoding="windows-1252".'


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


def table_triplets(
    table: Path, columns: Mapping[str, str], encoding: str | None = None, notify: Notify = log_notice
) -> Triplets:
    if not table.is_file() or not is_table(table):
        raise InputError(f"{table} is no table of triplets. For a folder or a zip of outputs, name their benchmark.")

    columns = clean_mapping(columns.items())
    for ours in columns:
        if ours not in COLUMNS:
            raise InputError(f"A triplet has no '{ours}' to map a column to. It has: {', '.join(COLUMNS)}.")

    notify_once = cache(notify)  # The table is read more than once.
    return partial(_read_table, table, columns, encoding, notify_once)


@contextmanager
def benchmark_triplets(outputs: Path, benchmark: Benchmark, progress: Progress) -> Iterator[Triplets]:
    """`outputs` is a folder or an archive in the upload layout."""
    if benchmark.protocol.medium != Kind.IMAGE:
        raise InputError(f"{benchmark.name} has videos, and only pictures can be verified.")

    with open_path(outputs, LOCAL_LIMITS) as bundle:
        report = check_bundle(bundle, expected_of(benchmark), LOCAL_LIMITS, partial(progress, "Checking"))
        for notice in _unused_parts(report, benchmark):
            log_notice(notice)
        yield partial(_bundle_triplets, bundle, report, cases_to_score(benchmark))


def _unused_parts(report: Report, benchmark: Benchmark) -> Iterator[str]:
    """Yield a sentence for each part of the benchmark and of the outputs that is in no triplet."""
    for role in ROLES:
        if count := sum(role in case.details.roles for case in benchmark):
            yield f"Cases with a {role}: {count:,}. A triplet has none, so it is neither looked at nor kept."

    for model in report.models:
        if model.missing:
            yield f"Outputs of {model.name} that are missing: {len(model.missing):,}."
    if strays := [problem for problem in report.all_problems() if not problem.target]:
        yield f"Files that answer no case: {len(strays):,}. The first, {strays[0].path}, {strays[0].reason}."
    for code, count in report.other_languages.items():
        yield f"Files for {language_name(code)} that are left out: {count:,}."
    yield from report.notices
    yield from report.hints


def _read_table(table: Path, columns: Mapping[str, str], encoding: str | None, notify: Notify) -> Iterator[Triplet]:
    theirs = {ours: columns_used(columns.get(ours, ours)) for ours in COLUMNS}
    header = [name for ours in REQUIRED for name in theirs[ours]]
    used = {name for names in theirs.values() for name in names}

    present: set[str] = set()
    with offering_encoding(ENCODING_EXAMPLE):
        for number, row in enumerate(stream_rows(table, header, encoding, notify, STREAMED), 1):
            if isinstance(row, RefusalError):
                yield Triplet(str(number), "", "", "", partial(_refuse, str(row)))
                continue

            where, cells = row
            names = {"key" if name == KEY else name for name in cells}
            if unused := sorted(names - used - present):
                notify(f"{table.name} has columns that are neither looked at nor kept: {', '.join(unused)}.")
            present |= names
            yield _row_triplet(table, number, where, cells, columns)

    # The rows of a JSON file need not all have the same columns, so this is known only at its end.
    for ours in columns:
        if absent := [name for name in theirs[ours] if name not in present]:
            notify(f"{table.name} has no column '{absent[0]}', so no triplet gets its {ours} from there.")


def _row_triplet(table: Path, number: int, where: str, cells: dict[str, Any], columns: Mapping[str, str]) -> Triplet:
    texts = {"id": str(number), "model": "", "category": "", "instruction": ""}
    try:
        row = renamed(where, cells, columns)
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


def _bundle_triplets(bundle: Bundle, report: Report, benchmark: Benchmark) -> Iterator[Triplet]:
    """A case that has no file gives no triplet. Each turn is one, and starts from the output of the turn before."""
    for model in report.models:
        paths = {(benchmark.all_cases[match.target.case], match.target.slot): match.path for match in model.matched}
        answered = {case for case, _ in paths}

        for answer in answers_of(bundle, model, benchmark, benchmark.protocol):
            case = answer.case
            if answer.status == "missing" and case not in answered:
                continue
            for index, slot in enumerate(case.slots):
                if answer.outputs:
                    read = partial(_pair, case, answer.outputs, index)
                else:
                    read = partial(_refuse, answer.note or f"{case.name} lacks one of its outputs.")
                instruction = benchmark.instruction_of(case, slot)
                yield Triplet(case.id + slot, model.name, case.category, instruction, read, paths.get((case, slot), ""))


def _pair(case: Case, outputs: Sequence[Media], index: int) -> tuple[Media, Media]:
    source = outputs[index - 1] if case.turns and index else case.source
    return as_media(source, "The source"), as_media(outputs[index], "The output")


def _refuse(reason: str) -> tuple[Media, Media]:
    raise InputError(reason)
