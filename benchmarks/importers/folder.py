"""Import a table of cases, the files that it names, and perhaps a `benchmark.json` and a `protocol.yaml` beside it.

In EditRank's own format the table is called `cases`, and has our columns. Any other table needs a mapping to them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError, RowErrors
from benchmarks.importers import columns as mappings
from benchmarks.importers.about import ABOUT, ABOUT_FILE, read_about, read_protocol_file, read_table_options
from benchmarks.importers.case_rows import INSTRUCTION_COLUMN, ONLY_CATEGORY, SOURCE_COLUMN, CaseMaker
from benchmarks.importers.case_tables import TableReader, choose_tables
from benchmarks.importers.columns import TableOptions
from benchmarks.importers.records import CaseRecord, Dataset
from benchmarks.importers.tables import KEY, NoHeaderError

__all__ = ["ABOUT", "ABOUT_FILE", "REQUIRED", "TABLES", "read_dataset", "read_folder", "read_tables", "tables_in"]

TABLES = ("cases.jsonl", "cases.json", "cases.csv", "cases.tsv", "cases.xlsx", "cases.parquet")
REQUIRED = ("instruction", "source")
#: These formats count only where the folder has no table in another, since one is often exported from them.
_SECOND_CHOICES = (".tsv", ".xlsx", ".parquet")

#: A row's table, its place for messages, and its cells.
_TableRow = tuple[Path, str, dict[str, Any]]


def tables_in(folder: Path) -> list[Path]:
    """List the folder's tables that are called `cases`. A folder in our own format has exactly one."""
    tables = sorted(path for path in folder.iterdir() if path.name.lower() in TABLES)
    return [path for path in tables if path.suffix.lower() not in _SECOND_CHOICES] or tables


def read_dataset(folder: Path, encoding: str | None = None) -> Dataset:
    """Read a folder in our own format. The table's encoding is detected unless it is given."""
    if not folder.is_dir():
        raise RefusalError(f"{folder} is not a folder. Name the folder that holds {', '.join(TABLES)}.")
    if not tables_in(folder):
        raise RefusalError(f"{folder} holds none of {', '.join(TABLES)}.")
    return read_tables(folder, TableOptions(encoding=encoding))


def read_folder(folder: Path, encoding: str | None = None) -> Iterator[CaseRecord]:
    """Read only the cases of a folder."""
    yield from read_dataset(folder, encoding).records


def read_tables(source: Path, options: TableOptions) -> Dataset:
    """Read a table, or a folder's. `options` go before those in `benchmark.json`."""
    folder = source if source.is_dir() else source.parent
    saved_options = read_table_options(folder)
    options = replace(
        options, columns={**saved_options.columns, **options.columns}, split=options.split or saved_options.split
    )
    definition = read_protocol_file(folder)

    tables = _tables_of(source, options.split)
    reader = TableReader(folder, options.encoding)
    rows = _read_rows(reader, tables, options.columns)
    cases = _make_cases(folder, tables, rows, options.columns)

    extra_columns: set[str] = set()
    for case in cases:
        extra_columns.update(case.extras)
    about = read_about(folder, extra_columns)

    is_named_by_table = source.is_file() and source.name.lower() not in TABLES
    return Dataset(
        slug=source.stem if is_named_by_table else folder.resolve().name,
        records=cases,
        protocol=definition.key if definition else about.protocol,
        about=about.fields,
        notices=[*about.warnings, *reader.notices, *_unused_columns(rows, options.columns)],
        definition=definition,
    )


def _tables_of(source: Path, split: str) -> list[Path]:
    if source.is_file():
        return [source]

    own_tables = tables_in(source)
    if len(own_tables) > 1:
        raise RefusalError(f"{source} holds {' and '.join(path.name for path in own_tables)}. Keep only one.")
    return own_tables or choose_tables(source, split)


def _read_rows(reader: TableReader, tables: Sequence[Path], mapping: Mapping[str, str]) -> list[_TableRow]:
    """Read the rows and apply the mapping. A table without instructions or sources is refused with a suggestion."""
    header = [name for ours in REQUIRED for name in mappings.columns_used(mapping.get(ours, ours))]

    original_rows: list[_TableRow] = []
    header_error = None
    for table in tables:
        try:
            table_rows = list(reader.rows(table, header))
        except NoHeaderError as error:
            header_error = error
            table_rows = _rows_under_any_header(reader, table, error)
        original_rows += [(table, where, row) for where, row in table_rows]

    if not original_rows:
        raise RefusalError(f"{tables[0].name} holds no cases.")

    rows = [(table, where, mappings.renamed(where, row, mapping)) for table, where, row in original_rows]
    _check_columns([row for _, _, row in original_rows], rows, mapping, header_error)
    return rows


def _rows_under_any_header(reader: TableReader, table: Path, error: NoHeaderError) -> list[tuple[str, dict[str, Any]]]:
    """The header lacks the usual columns. The table may still have turns, or show which mapping it needs."""
    try:
        rows = list(reader.rows(table, None))
    except RefusalError:
        raise error from None
    if not rows:
        raise error
    return rows


def _check_columns(
    original_rows: Sequence[Mapping[str, Any]],
    rows: Sequence[_TableRow],
    mapping: Mapping[str, str],
    header_error: NoHeaderError | None,
) -> None:
    name = rows[0][0].name
    their_columns = dict.fromkeys("key" if column == KEY else column for row in original_rows for column in row)
    listed = f"It has: {', '.join(their_columns)[:300]}."

    for ours, theirs in mapping.items():
        for column in mappings.columns_used(theirs):
            if column not in their_columns:
                raise RefusalError(f"{name} has no column '{column}' to take as '{ours}'. {listed}")

    present = _present_columns(rows)
    missing = [f"'{column}'" for column in REQUIRED if column not in present]
    if missing:
        # A column called `id` may turn out to name the source, as in ImgEdit.
        suggested = mappings.suggest_mapping([row for _, _, row in rows], present)
        complaint = str(header_error or f"{name} has no column {' and no '.join(missing)}. {listed}")
        flags = mappings.as_flags({**mapping, **suggested})
        advice = f"Try: {flags}" if suggested else "Name the table's own, as in --column instruction=prompt."
        raise RefusalError(f"{complaint} {advice}")


def _present_columns(rows: Sequence[_TableRow]) -> set[str]:
    """The columns that some row has. Those that can stand for `instruction`, `source` or `id` count as them too."""
    present = {column for _, _, row in rows for column in row}
    if any(map(INSTRUCTION_COLUMN.fullmatch, present)):
        present.add("instruction")
    if any(map(SOURCE_COLUMN.fullmatch, present)):
        present.add("source")
    if KEY in present:
        present.add("id")
    return present


def _make_cases(
    folder: Path, tables: Sequence[Path], rows: Sequence[_TableRow], mapping: Mapping[str, str]
) -> list[CaseRecord]:
    """Make a case of each row. Bad rows are refused together, once the whole table is read."""
    ignored = [ours for ours, theirs in mapping.items() if not theirs]
    maker = CaseMaker(folder, ignored, search=tables[0].name.lower() not in TABLES)
    has_category_folders = len({table.parent for table in tables}) > 1
    # A row's number is its id only if no row has one. Otherwise an empty cell is a mistake.
    present = _present_columns(rows)

    first_use: dict[tuple[str, str, str], str] = {}
    cases = []
    with RowErrors() as errors:
        for number, (table, where, row) in enumerate(rows, 1):
            usual_id = "" if "id" in present else str(number)
            usual_category = table.parent.name if has_category_folders else ONLY_CATEGORY
            with errors.noting():
                case = maker.make(table, where, row, usual_id, "" if "category" in present else usual_category)
                _check_new(case, row, first_use)
                cases.append(case)
    return cases


def _check_new(case: CaseRecord, row: Mapping[str, Any], first_use: dict[tuple[str, str, str], str]) -> None:
    identity = (case.language, case.category, case.id)
    if identity not in first_use:
        first_use[identity] = case.where
        return

    message = f"{case.where}: the id '{case.id}' is already used at {first_use[identity]}."
    if turn_column := next((column for column in row if column.startswith("turn")), None):
        message += f" List a case's turns in one row, or make each a case with --column id={{id}}_{{{turn_column}}}"
    raise RefusalError(message)


def _unused_columns(rows: Sequence[_TableRow], mapping: Mapping[str, str]) -> list[str]:
    """Point out columns that look like ours under another name, since nothing else would show that they are unused."""
    cells = [row for _, _, row in rows]
    suggested = mappings.suggest_mapping(cells, _present_columns(rows))

    notices = [
        f"The table has no column '{ours}'. If it is '{suggested[ours]}', add --column {ours}={suggested[ours]}"
        for ours in ("id", "category")
        if ours in suggested
    ]
    for column in mappings.picture_columns(cells):
        if not CaseMaker.reads_pictures_in(column) and column not in ("id", "instruction", KEY, *mapping):
            notices.append(
                f"The column '{column}' has pictures that no judge will see. "
                f"To use them, map it to references, mask or target, as in --column target={column}"
            )
    return notices
