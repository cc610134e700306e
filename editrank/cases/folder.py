"""Import a table of cases, the files that it names, and perhaps a `benchmark.json` and a `protocol.yaml` beside it.

In EditRank's own format the table is called `cases`, and has our columns. Any other table needs a mapping to them.
"""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from editrank.cases.about import describing_files, read_protocol_file, with_about, with_saved_options
from editrank.cases.options import (
    TURN_NUMBERS,
    TableOptions,
    columns_used,
    picture_columns,
    picture_role,
    renamed,
    suggest_mapping,
)
from editrank.cases.records import BadRowsError, CaseRecord, Dataset
from editrank.cases.rows import INSTRUCTION_COLUMN, ONLY_CATEGORY, SOURCE_COLUMN, CaseMaker, reads_pictures_in
from editrank.cases.tables import columnar
from editrank.cases.tables.decoding import Notify, offering_encoding
from editrank.cases.tables.limits import Row, RowOrFault, Tally
from editrank.cases.tables.reader import TableReader, candidate_tables, in_split
from editrank.cases.tables.text_files import KEY, NoHeaderError
from editrank.errors import RefusalError, RowErrors
from editrank.protocols import all_protocols
from editrank.protocols.base import Protocol
from editrank.protocols.fields import OWN_COLUMNS

TABLES = ("cases.jsonl", "cases.json", "cases.csv", "cases.tsv", "cases.xlsx", "cases.parquet")
_SPLITS = ("train", "dev", "val", "validation", "test")
REQUIRED = ("instruction", "source")
#: These formats count only where the folder has no table in another, since one is often exported from them.
_SECOND_CHOICES = (".tsv", ".xlsx", ".parquet")


class MappingError(RefusalError):
    """A table lacks one of our columns. `columns` is the mapping that the message suggests."""

    def __init__(self, message: str, columns: Mapping[str, str]) -> None:
        super().__init__(message)
        self.columns = columns


@dataclass(frozen=True)
class _Part:
    """A file, or one sheet of a workbook."""

    table: Path
    sheet: str
    rows: list[Row]
    #: The refusals of the rows that cannot be read.
    faults: list[RefusalError]
    #: Set where its header lacks the usual columns.
    header_error: NoHeaderError | None


@dataclass(frozen=True)
class _TableRow:
    """A row whose columns have our names."""

    table: Path
    where: str
    cells: dict[str, Any]
    #: Its id and its category, if the table has no such columns.
    number: int
    usual_category: str

    @property
    def split(self) -> str:
        return str(self.cells.get("split") or "").strip().lower()


def tables_in(folder: Path) -> list[Path]:
    """List the folder's tables that are called `cases`. A folder in our own format has exactly one."""
    tables = _called_cases(folder)
    return [path for path in tables if path.suffix.lower() not in _SECOND_CHOICES] or tables


def _called_cases(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name.lower() in TABLES)


def read_dataset(folder: Path, encoding: str | None = None) -> Dataset:
    """Read a folder in our own format."""
    if not folder.is_dir():
        raise RefusalError(f"{folder} is not a folder. Name the folder that holds {', '.join(TABLES)}.")
    if not tables_in(folder):
        raise RefusalError(f"{folder} holds none of {', '.join(TABLES)}.")
    return read_tables(folder, TableOptions(encoding=encoding))


def read_tables(source: Path, options: TableOptions) -> Dataset:
    """Read a table, or a folder's. `options` go before those in `benchmark.json`."""
    folder = source if source.is_dir() else source.parent
    options = with_saved_options(folder, options)
    definition = read_protocol_file(folder)

    notices: list[str] = []
    reader = TableReader(folder, options.encoding, notices.append, options.limits, options.split)
    parts = []
    with offering_encoding(options.advice(encoding="windows-1252")):
        for table in _tables_of(source, options, notices.append):
            parts += _read_parts(reader, table, options.columns)

    parts = _sheets_of_split(parts, options, notices.append)
    rows = _mapped_rows(parts, options)
    rows = _rows_of_split(folder, parts, rows, options, notices.append)
    cases, faults = _make_cases(folder, parts, rows, options)
    if not cases:
        raise faults.refusal()

    notices += _unused_files(folder, parts)
    notices += _unused_columns(rows, options)
    notices += _unused_mappings(rows, options, _fields_of_protocols(definition))
    notices += _replaced_columns(parts, options)
    notices += _instructions_as_turns(rows, cases, options)
    notices += _text_in_picture_columns(cases, options, _fields_of_protocols(definition) if definition else ())

    is_named_by_table = source.is_file() and source.name.lower() not in TABLES
    dataset = Dataset(
        slug=source.stem if is_named_by_table else folder.resolve().name,
        records=cases,
        protocol=definition.key if definition else None,
        notices=list(dict.fromkeys(notices)),
        definition=definition,
    )
    dataset = with_about(folder, dataset)
    if faults.count:
        raise BadRowsError(faults, dataset)
    return dataset


def _tables_of(source: Path, options: TableOptions, notify: Notify) -> list[Path]:
    if source.is_file():
        return [source]

    own_tables = tables_in(source)
    if not own_tables:
        return _choose_tables(source, options, notify)
    if len(own_tables) > 1:
        raise RefusalError(
            f"{source.resolve().name} holds {' and '.join(path.name for path in own_tables)}. Keep only one."
        )

    for path in _called_cases(source):
        if path not in own_tables:
            notify(f"{path.name} was left out, because {own_tables[0].name} goes before it.")
    return own_tables


def _choose_tables(folder: Path, options: TableOptions, notify: Notify) -> list[Path]:
    """Choose the files that make up one table: its shards, or one file in each category's folder.

    Where no file is named after the wanted split, it is left to the table's sheets and rows.
    """
    name = folder.resolve().name
    all_paths = [path.relative_to(folder) for path in candidate_tables(folder)]
    of_split = [path for path in all_paths if options.split and in_split(path, options.split)]
    candidates = of_split or all_paths

    shards = [path for path in candidates if path.suffix in columnar.SUFFIXES]
    paths = shards or candidates
    if not of_split:
        check_one_split(name, paths, options)

    options.limits.check_files(name, len(paths))
    if others := sorted(set(candidates) - set(paths)):
        notify(f"Only the Parquet and Arrow files were read. These tables were left out: {listed(others)}.")
    if not shards and not _is_one_table(paths):
        example = options.advice(split=paths[0].stem)
        raise RefusalError(f"{name} holds several tables: {listed(paths)}. Choose one by its name, as in {example}")
    return [folder / path for path in paths]


def check_one_split(name: str, paths: Collection[PurePath], options: TableOptions) -> None:
    """Refuse to mix files that are named after different splits."""
    splits = [split for split in _SPLITS if any(in_split(path, split) for path in paths)]
    if len(splits) > 1:
        unknown = f", and not '{options.split}'" if options.split else ""
        example = options.advice(split=splits[-1])
        raise RefusalError(f"{name} has the splits {', '.join(splits)}{unknown}. Choose one, as in {example}")


def _is_one_table(paths: Sequence[Path]) -> bool:
    """Tell whether the files all have one name, or each has a subfolder to itself."""
    folders = {path.parent for path in paths}
    has_own_folders = len(folders) == len(paths) and Path() not in folders
    return has_own_folders or len({path.name for path in paths}) == 1


def listed(paths: Sequence[Path | str]) -> str:
    """The first few names for a message, and how many more there are."""
    return ", ".join(map(str, paths[:8])) + (f" and {len(paths) - 8:,} more" if len(paths) > 8 else "")


def _read_parts(reader: TableReader, table: Path, mapping: Mapping[str, str]) -> list[_Part]:
    """A header without the usual columns may still have turns, or show which mapping the table needs."""
    header = [name for ours in REQUIRED for name in columns_used(mapping.get(ours) or ours)]
    try:
        return [_part(table, sheet, list(rows)) for sheet, rows in reader.sheets(table, header).items()]
    except NoHeaderError as error:
        header_error = error

    source_header = columns_used(mapping.get("source") or "source")
    for other_header in (source_header, None):
        try:
            sheets = reader.sheets(table, other_header)
            parts = [_part(table, sheet, list(rows), header_error) for sheet, rows in sheets.items()]
        except NoHeaderError:
            continue
        if any(part.rows for part in parts):
            return parts
    raise header_error


def _part(table: Path, sheet: str, rows: Sequence[RowOrFault], header_error: NoHeaderError | None = None) -> _Part:
    good_rows = [row for row in rows if not isinstance(row, RefusalError)]
    faults = [row for row in rows if isinstance(row, RefusalError)]
    return _Part(table, sheet, good_rows, faults, header_error)


def _sheets_of_split(parts: list[_Part], options: TableOptions, notify: Notify) -> list[_Part]:
    """Where sheets are named after splits, keep those of the wanted one."""
    if not options.split:
        _note_mixed_splits([part.sheet.lower() for part in parts if part.sheet.lower() in _SPLITS], options, notify)
        return parts

    chosen = [part for part in parts if in_split(PurePath(part.sheet), options.split)]
    if chosen and len(chosen) < len(parts):
        notify(f"Of those sheets, the split '{options.split}' takes only: {', '.join(part.sheet for part in chosen)}.")
    return chosen or parts


def _rows_of_split(
    folder: Path, parts: Sequence[_Part], rows: list[_TableRow], options: TableOptions, notify: Notify
) -> list[_TableRow]:
    """Keep the rows whose column `split` names the wanted one. Without such rows, their file or sheet must name it."""
    splits = list(dict.fromkeys(row.split for row in rows if row.split))
    if not options.split:
        if options.columns.get("split") != "":
            _note_mixed_splits([split for split in splits if split != "hidden"], options, notify)
        return rows

    chosen = [row for row in rows if row.split == options.split.lower()]
    if chosen and len(chosen) < len(rows):
        notify(f"The split '{options.split}' has {len(chosen):,} of the table's {len(rows):,} rows.")
    if chosen:
        return chosen

    if all(in_split(part.table.relative_to(folder) / part.sheet, options.split) for part in parts):
        return rows
    found = f"Its column 'split' has: {', '.join(splits)[:200]}." if splits else "It has no column 'split'."
    raise RefusalError(
        f"{parts[0].table.name} has no split '{options.split}', and no file or sheet is named after it. {found}"
    )


def _note_mixed_splits(splits: Sequence[str], options: TableOptions, notify: Notify) -> None:
    if len(splits) > 1:
        example = options.advice(split=splits[-1])
        notify(f"The table has the splits {', '.join(splits)[:200]}, and all were taken. For one, give {example}")


def _mapped_rows(parts: Sequence[_Part], options: TableOptions) -> list[_TableRow]:
    """Apply the mapping. A table without instructions or sources is refused with a suggestion."""
    rows: list[_TableRow] = []
    tally = Tally(options.limits)  # A mapping can repeat a column, and so make a table larger.
    for part, category in zip(parts, _usual_categories(parts), strict=True):
        for where, cells in part.rows:
            mapped_cells = renamed(where, cells, options.columns)
            if options.columns:
                tally.add(part.table.name, (where, mapped_cells))
            rows.append(_TableRow(part.table, where, mapped_cells, len(rows) + 1, category))

    if not rows:
        faults = _faults_of(parts)
        raise faults.refusal() if faults.count else RefusalError(f"{parts[0].table.name} holds no cases.")

    _check_columns(parts, rows, options)
    return rows


def _usual_categories(parts: Sequence[_Part]) -> list[str]:
    """Name each part after the nearest folder by which the parts differ, or else after its sheet."""
    folders = [part.table.parent for part in parts]
    if len(set(folders)) > 1:
        while len({folder.name for folder in folders}) == 1:
            folders = [folder.parent for folder in folders]
        return [folder.name for folder in folders]

    has_sheets = len({part.sheet for part in parts}) > 1
    return [part.sheet if has_sheets else ONLY_CATEGORY for part in parts]


def _faults_of(parts: Sequence[_Part]) -> RowErrors:
    errors = RowErrors()
    for part in parts:
        for fault in part.faults:
            errors.note(fault)
    return errors


def _check_columns(parts: Sequence[_Part], rows: Sequence[_TableRow], options: TableOptions) -> None:
    name = parts[0].table.name
    their_columns: dict[str, None] = {}
    for part in parts:
        for _, cells in part.rows:
            their_columns.update(dict.fromkeys("key" if column == KEY else column for column in cells))
    it_has = f"It has: {', '.join(their_columns)[:300]}."

    for ours, theirs in options.columns.items():
        for column in columns_used(theirs):
            if column not in their_columns:
                raise RefusalError(f"{name} has no column '{column}' to take as '{ours}'. {it_has}")

    present = _present_columns(rows)
    missing = [column for column in REQUIRED if column not in present]
    if not missing:
        return

    lack = " and no ".join(f"'{column}'" for column in missing)
    header_error = next((part.header_error for part in parts if part.header_error), None)
    sentences = [str(header_error or f"{name} has no column {lack}. {it_has}")]

    # A column called `id` may turn out to name the source, as in ImgEdit.
    all_cells = [row.cells for row in rows]
    suggested = suggest_mapping(all_cells, present)
    undecided = [column for column in missing if column not in suggested]
    if "source" in undecided and (pictures := picture_columns(all_cells)):
        sentences.append(f"Its columns of pictures are: {', '.join(pictures)}. The source is the one that is edited.")
    if undecided:
        sentences.append("Write the table's own column in place of COLUMN.")

    mapping = {**options.columns, **dict.fromkeys(undecided, "COLUMN"), **suggested}
    sentences.append(f"Try: {options.advice(columns=mapping)}")
    raise MappingError(" ".join(sentences), mapping)


def _present_columns(rows: Sequence[_TableRow]) -> set[str]:
    """The columns that some row has. Those that can stand for `instruction`, `source` or `id` count as them too."""
    present = {column for row in rows for column in row.cells}
    if any(map(INSTRUCTION_COLUMN.fullmatch, present)):
        present.add("instruction")
    if any(map(SOURCE_COLUMN.fullmatch, present)):
        present.add("source")
    if KEY in present:
        present.add("id")
    return present


def _make_cases(
    folder: Path, parts: Sequence[_Part], rows: Sequence[_TableRow], options: TableOptions
) -> tuple[list[CaseRecord], RowErrors]:
    """Make a case of each good row, and collect the faults of the others."""
    ignored = {ours for ours, theirs in options.columns.items() if not theirs}
    present = _present_columns(rows) - ignored
    maker = CaseMaker(folder, present, ignored, search=parts[0].table.name.lower() not in TABLES)

    cases: dict[tuple[str, str, str], CaseRecord] = {}
    errors = _faults_of(parts)
    for row in rows:
        # A row's number is its id only if no row has one. Otherwise an empty cell is a mistake.
        usual_id = "" if "id" in present else str(row.number)
        usual_category = "" if "category" in present else row.usual_category
        with errors.noting():
            case = maker.make(row.table, row.where, row.cells, usual_id, usual_category)
            first = cases.setdefault((case.language, case.category, case.id), case)
            if first is not case:
                advice = _advice_on_turns(row, options)
                raise RefusalError(f"{case.where}: the id '{case.id}' is already used at {first.where}.{advice}")
    return list(cases.values()), errors


def _advice_on_turns(row: _TableRow, options: TableOptions) -> str:
    """An id repeats where each turn has a row of its own."""
    turn_column = next((column for column in TURN_NUMBERS if column in row.cells), None)
    if not turn_column:
        return ""

    id_column = options.columns.get("id", "id")
    example = options.advice(columns={"id": f"{{{id_column}}}_{{{turn_column}}}"})
    return f" List a case's turns in one row, or make each a case with {example}"


def _fields_of_protocols(definition: Protocol | None) -> set[str]:
    """The further columns that the folder's own protocol reads, or any registered one."""
    protocols = [definition] if definition else all_protocols().values()
    return {field.key for protocol in protocols for field in protocol.fields}


def _unused_files(folder: Path, parts: Sequence[_Part]) -> Iterator[str]:
    """A `benchmark.json` or `protocol.yaml` counts only in the top folder, and a table may lie further down."""
    for subfolder in sorted({part.table.parent for part in parts} - {folder}):
        for path in describing_files(subfolder):
            yield f"{path.relative_to(folder)} was not used. To use it, move it to the top folder."


def _unused_columns(rows: Sequence[_TableRow], options: TableOptions) -> Iterator[str]:
    """Point out columns that look like ours under another name, since nothing else would show that they are unused."""
    all_cells = [row.cells for row in rows]
    suggested = suggest_mapping(all_cells, _present_columns(rows))
    for ours in ("id", "category", "language"):
        if ours in suggested:
            example = options.advice(columns={ours: suggested[ours]})
            yield f"The table has no column '{ours}'. If it is '{suggested[ours]}', add {example}"

    for column in picture_columns(all_cells):
        if not reads_pictures_in(column) and column not in ("id", "instruction", KEY, *options.columns):
            example = options.advice(columns={picture_role(column) or "ROLE": column})
            yield (
                f"The column '{column}' has pictures that no judge will see. "
                f"To use them, give it the role of source, references, mask or target, as in {example}"
            )


def _unused_mappings(rows: Sequence[_TableRow], options: TableOptions, fields: Collection[str]) -> Iterator[str]:
    """Point out the parts of a mapping that change nothing but a column's name, which are often typos."""
    present = _present_columns(rows)
    known = [*OWN_COLUMNS, "split", *fields]

    for ours, theirs in options.columns.items():
        is_known = ours in known or INSTRUCTION_COLUMN.fullmatch(ours) or reads_pictures_in(ours)
        if not theirs and ours not in present:
            yield f"The table has no column '{ours}' to leave as plain text."
        elif theirs and not is_known:
            nearest = difflib.get_close_matches(ours, known, n=1)
            guess = f" Did you mean '{nearest[0]}'?" if nearest else ""
            yield f"'{ours}' is none of our columns, so '{theirs}' is only stored under that name.{guess}"


def _replaced_columns(parts: Sequence[_Part], options: TableOptions) -> Iterator[str]:
    """Point out a column that has one of our names, where the mapping puts another in its place."""
    their_columns = {column for part in parts for _, cells in part.rows for column in cells}
    used = {column for theirs in options.columns.values() for column in columns_used(theirs)}

    for ours, theirs in options.columns.items():
        if theirs and ours in their_columns and ours not in used:
            example = options.advice(columns={f"other_{ours}": ours})
            yield f"The table's own '{ours}' was left out in favour of '{theirs}'. To store it, add {example}"


def _instructions_as_turns(
    rows: Sequence[_TableRow], cases: Sequence[CaseRecord], options: TableOptions
) -> Iterator[str]:
    """Numbered instructions may just as well be other wordings of one edit."""
    unmapped = _present_columns(rows) - set(options.columns)
    numbered = sorted(column for column in unmapped if re.fullmatch(r"instruction_?\d\d?", column))

    if numbered and any(case.turns for case in cases):
        example = options.advice(columns={numbered[-1]: ""})
        yield (
            f"Numbered instructions were read as turns, which each take an output: {', '.join(numbered)}. "
            f"If one is only another wording, leave it as plain text, as in {example}"
        )


def _text_in_picture_columns(
    cases: Sequence[CaseRecord], options: TableOptions, fields: Collection[str]
) -> Iterator[str]:
    """Point out cells such as a `mask` that names no picture, unless they are meant to be text."""
    reported = {ours for ours, theirs in options.columns.items() if not theirs} | set(fields)
    for case in cases:
        for column in case.extras:
            if reads_pictures_in(column) and column not in reported:
                reported.add(column)
                yield f"{case.where}: '{column}' names no picture. It is kept as plain text, as is each such cell."
