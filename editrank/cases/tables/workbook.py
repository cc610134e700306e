"""Read the sheets of an Excel workbook by the rules for a CSV file."""

import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import product
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from editrank.cases.tables import text_files
from editrank.cases.tables.decoding import Notify, ignore_notice
from editrank.cases.tables.limits import MAX_COLUMNS, Meter, RowOrFault, Tally, check_columns, unpacking_meter
from editrank.cases.tables.text_files import NoHeaderError
from editrank.errors import RefusalError, TooLargeError

SUFFIX = ".xlsx"
#: The empty cells between the others, and each cell that a merged one covers, count too.
MAX_AREA = 5_000_000
MAX_SHEETS = 1000
#: A filled cell takes two or three XML elements.
MAX_ELEMENTS = 3_000_000
#: openpyxl holds a whole row in memory, and a whole list such as that of the styles.
_MAX_ELEMENTS_AT_ONCE = 200_000
#: The bytes from one element to the next. Excel itself allows a cell 32,767 characters.
_MAX_ELEMENT_BYTES = 4_000_000
#: A sheet is opened for its size, its cells and its layout. More often, and several sheets are one file.
_MAX_OPENINGS = 3
_BLOCK_BYTES = 2**20
#: A workbook that has a sheet of this name is read from that sheet alone, and from those that are asked for.
_ONLY_SHEET = "cases"
#: How a workbook stores a carriage return. openpyxl leaves it so.
_CARRIAGE_RETURN = re.compile("_x000D_\n?")


@dataclass
class _Sheet:
    """A sheet's cells as text. Rows and columns are counted from 0."""

    title: str
    is_visible: bool
    rows: list[list[str]]
    #: The rows and the columns of each merged cell. Only its first cell holds the text.
    merged: list[tuple[range, range]] = field(default_factory=list)
    #: For a row, the address of a formula in it that no spreadsheet has calculated.
    uncalculated: dict[int, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)

    @property
    def top_lines(self) -> list[str]:
        """The rows among which the header is, as the lines of a TSV file."""
        top_rows = self.rows[: text_files.LINES_ABOVE_HEADER]
        return ["\t".join(" ".join(cell[: text_files.LONGEST_NAME].split()) for cell in cells) for cells in top_rows]


def read_sheets(
    name: str,
    path: Path,
    required: Collection[str] | None,
    tally: Tally,
    notify: Notify,
    is_asked_for: Callable[[str], bool],
) -> dict[str, Iterator[RowOrFault]]:
    """Return the rows of each visible sheet that has the `required` columns, and name the sheets that are left out.

    With None for `required`, they are the columns of the first sheet's widest line.
    """
    area = _area_meter(name)
    sheets = _load(path, area, notify)
    visible = [sheet for sheet in sheets if sheet.is_visible]
    wanted = visible
    if any(sheet.title.lower() == _ONLY_SHEET for sheet in visible):
        wanted = [sheet for sheet in visible if sheet.title.lower() == _ONLY_SHEET or is_asked_for(sheet.title)]
    if not wanted:
        raise RefusalError(f"{name} has no visible sheet with anything on it.")
    if required is None:
        required = text_files.widest_line(wanted[0].top_lines)

    rows_by_title = {}
    header_errors = []
    for sheet in wanted:
        place = f"{name}, sheet '{sheet.title}'" if len(sheets) > 1 else name
        try:
            header_index, _ = text_files.find_header(place, sheet.top_lines, required)
            rows_by_title[sheet.title] = tally.counted(name, _rows_below(header_index, sheet, place, area, notify))
        except NoHeaderError as error:
            header_errors.append(error)
    if not rows_by_title:
        raise header_errors[0]

    if len(sheets) > 1:
        notify(f"{name}: these sheets were read: {', '.join(rows_by_title)}.")
    for sheet in sheets:
        if sheet.title not in rows_by_title:
            notify(f"{name}: the sheet '{sheet.title}' was left out, because {_why_left_out(sheet, wanted, required)}.")
    return rows_by_title


def try_to_load(path: Path) -> None:
    """Unpack a workbook, only to see whether it is refused."""
    _load(path, _area_meter(path.name), ignore_notice)


def _area_meter(name: str) -> Meter:
    return Meter(MAX_AREA, f"{name} spans more than the limit of {MAX_AREA:,} cells. Save its table as CSV.")


def _why_left_out(sheet: _Sheet, wanted: Sequence[_Sheet], required: Collection[str]) -> str:
    if not sheet.is_visible:
        return "it is hidden"
    if sheet not in wanted:
        return f"another is called '{_ONLY_SHEET}'"
    return f"it has no header with {' and '.join(required)}"


def _rows_below(header_index: int, sheet: _Sheet, place: str, area: Meter, notify: Notify) -> Iterator[RowOrFault]:
    width = max(map(len, sheet.rows))
    for cells in filter(any, sheet.rows):
        area.add(width - len(cells))
        cells += [""] * (width - len(cells))

    header = text_files.Header(place, sheet.rows[header_index], notify)
    _spread_merged_cells(sheet, header_index, header.names, area)
    _join_below_merged_names(sheet, header_index, area, unpacking_meter(place))

    hidden = [index for index, cells in enumerate(sheet.rows) if index in sheet.hidden_rows and any(cells)]
    if hidden:
        notify(f"{place}: hidden rows were read like the others: {len(hidden):,}, such as row {hidden[0] + 1}.")

    for index in range(header_index + 1, len(sheet.rows)):
        where = f"{place}, row {index + 1}"
        try:
            if index in sheet.uncalculated:
                raise RefusalError(
                    f"{where}: the formula in {sheet.uncalculated[index]} has never been calculated. "
                    "Open the workbook in Excel, and save it."
                )
            if row := header.row(where, sheet.rows[index]):
                yield row
        except RefusalError as error:
            yield RefusalError(str(error))


def _spread_merged_cells(sheet: _Sheet, header_index: int, names: Sequence[str], area: Meter) -> None:
    """Give a merged cell's text to its first column and each named one that it covers, in each row with text."""
    for rows, columns in sheet.merged:
        within = range(columns.start, min(columns.stop, len(names)))
        area.add(len(sheet.rows[rows.start : rows.stop]) * max(1, len(within)))
        named_columns = [column for column in within if names[column] or column == columns.start]
        covered_rows = [cells for cells in sheet.rows[rows.start : rows.stop] if any(cells)]
        if rows.start > header_index:
            for cells, column in product(covered_rows, named_columns):
                cells[column] = covered_rows[0][columns.start]


def _join_below_merged_names(sheet: _Sheet, header_index: int, area: Meter, unpacked: Meter) -> None:
    """Where a name is merged over several columns, their cells become one, with a line for each."""
    for rows, columns in sheet.merged:
        if rows.start == header_index:
            for cells in sheet.rows[header_index + 1 :]:
                covered = cells[columns.start : columns.stop]
                area.add(max(1, len(covered)))
                unpacked.add(sum(map(len, covered)))
                if covered:
                    joined = "\n".join(filter(None, covered))
                    cells[columns.start : columns.stop] = [joined] + [""] * (len(covered) - 1)


def _load(path: Path, area: Meter, notify: Notify) -> list[_Sheet]:
    """Read the sheets that have anything on them. A formula gives the value with which it was saved."""
    from openpyxl.reader.excel import ExcelReader

    try:
        with path.open("rb") as file, _Archive(path) as archive, warnings.catch_warnings():
            if any(member.startswith("xl/media/") for member in archive.namelist()):
                notify(f"{path.name} has pictures on its sheets. They were left out, since a cell must name a file.")
            # XlsxWriter saves 0 as the value of every formula, and asks Excel to calculate them all when it opens.
            settings = [archive.read(member) for member in archive.namelist() if member == "xl/workbook.xml"]
            has_stand_ins = any(b'fullCalcOnLoad="1"' in xml for xml in settings)

            warnings.simplefilter("ignore")  # They are about styles and extensions that play no part here.
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            reader.archive = archive
            reader.read()

            # A workbook stores a repeated text once, so its true size shows only in the cells.
            unpacked = unpacking_meter(path.name)
            sheets = []
            for worksheet in reader.wb.worksheets:
                rows = _read_cells(f"{path.name}, sheet '{worksheet.title}'", worksheet, area, unpacked)
                sheet = _Sheet(worksheet.title, worksheet.sheet_state == "visible", rows)
                _note_layout_and_formulas(sheet, worksheet, has_stand_ins)
                sheets.append(sheet)
    except RefusalError:
        raise
    except MemoryError as error:
        raise TooLargeError(f"{path.name} unpacks to more than fits into memory.") from error
    except FileNotFoundError as error:
        raise RefusalError(f"{path.name} cannot be read: {error.strerror}.") from error
    except Exception as error:  # openpyxl passes on the errors of its zip and XML readers
        raise RefusalError(f"{path.name} is damaged, has a password, or is no Excel workbook.") from error

    return [sheet for sheet in sheets if any(map(any, sheet.rows))]


def _read_cells(place: str, worksheet: Any, area: Meter, unpacked: Meter) -> list[list[str]]:
    worksheet.reset_dimensions()  # Some programs record a wrong size, which would cut the table short.

    rows: list[list[str]] = []
    for cells in worksheet.iter_rows():  # It makes up an empty row for each number that the file skips.
        if len(rows) == text_files.SHEET_ROWS:
            raise TooLargeError(f"{place} has a row with a number above the limit of {text_files.SHEET_ROWS:,}.")
        if any(cell.value is not None for cell in cells[MAX_COLUMNS:]):
            check_columns(place, len(cells))
        area.add(max(1, len(cells)))

        texts = []
        for cell in cells[:MAX_COLUMNS]:
            texts.append(_text_of(cell))
            unpacked.add(len(texts[-1]))
        rows.append(texts)
    return rows


def _note_layout_and_formulas(sheet: _Sheet, worksheet: Any, has_stand_ins: bool) -> None:
    """Read the sheet's own XML, since openpyxl tells of neither unless it holds the whole workbook in memory."""
    from openpyxl.utils import coordinate_to_tuple, range_boundaries
    from openpyxl.xml.functions import iterparse

    row_count = 0
    with worksheet._get_source() as source:
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                left, top, right, bottom = range_boundaries(element.get("ref"))
                sheet.merged.append((range(top - 1, bottom), range(left - 1, right)))
            elif tag == "c" and _is_uncalculated(element, has_stand_ins):
                row_number, _ = coordinate_to_tuple(element.get("r"))
                sheet.uncalculated[row_number - 1] = element.get("r")
            elif tag == "row":
                row_count = int(element.get("r", row_count + 1))
                if element.get("hidden") in ("1", "true"):
                    sheet.hidden_rows.add(row_count - 1)
                element.clear()


def _is_uncalculated(cell: Any, has_stand_ins: bool) -> bool:
    """A formula that gave an empty text has no value either, but it has the type "str"."""
    if cell.find("{*}f") is None or cell.get("t") == "str":
        return False

    value = cell.findtext("{*}v")
    return not value or (has_stand_ins and value == "0")


def _text_of(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()

    if type(value) in (int, float) and re.fullmatch(r"0+\.0+", cell.number_format):
        # An id such as 1.10 is stored as 1.1. A format that hides digits is not followed.
        decimals = len(cell.number_format.partition(".")[2])
        shown = f"{value:0{len(cell.number_format)}.{decimals}f}"
        if float(shown) == value:
            return shown

    if type(value) in (int, float) and value == int(value):
        # An id such as 0019 is stored as 19, with a format that shows the zeros.
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 1
        return f"{int(value):0{digits}}"
    if isinstance(value, float):
        return f"{value:.15g}"  # Excel shows 15 digits, and the ones after them are noise.
    return _CARRIAGE_RETURN.sub("\n", str(value))


class _Archive(zipfile.ZipFile):
    """The zip that a workbook is. It measures each XML file before openpyxl, which has no limits, may parse it."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._name = path.name
        self._openings: Counter[str] = Counter()
        self._unpacked = unpacking_meter(path.name)
        self._sheets = Meter(MAX_SHEETS, f"{path.name} has more than the limit of {MAX_SHEETS:,} sheets.")
        self._elements = Meter(
            MAX_ELEMENTS, f"{path.name} has more than the limit of about a million cells. Save its table as CSV."
        )
        self._elements_at_once = 0

    def open(self, name: str | zipfile.ZipInfo, *args: Any, **kwargs: Any) -> IO[bytes]:
        member = self.getinfo(name) if isinstance(name, str) else name
        self._openings[member.filename] += 1
        if self._openings[member.filename] > _MAX_OPENINGS:
            raise RefusalError(f"{self._name} is damaged: several of its sheets are one file.")

        if self._openings[member.filename] == 1:
            self._unpacked.add(member.file_size)
            with super().open(member) as stream, suppress(expat.ExpatError):  # openpyxl will meet the same error.
                self._measure(stream)
        return super().open(member, *args, **kwargs)

    def _measure(self, stream: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._count_element
        parser.StartDoctypeDeclHandler = self._refuse_doctype
        self._elements_at_once = 0

        bytes_since_element = 0
        while block := stream.read(_BLOCK_BYTES):
            elements_before = self._elements.total
            parser.Parse(block)
            bytes_since_element = 0 if self._elements.total > elements_before else bytes_since_element + len(block)
            if bytes_since_element > _MAX_ELEMENT_BYTES:
                raise TooLargeError(f"{self._name} has a cell over the limit of {_MAX_ELEMENT_BYTES // 10**6} MB.")

    def _count_element(self, name: str, attributes: dict[str, str]) -> None:
        self._elements.add(1)
        tag = name.rpartition(":")[2]
        if tag == "sheet":
            self._sheets.add(1)

        starts_row_or_text = tag in ("row", "si")
        self._elements_at_once = 0 if starts_row_or_text else self._elements_at_once + 1
        if self._elements_at_once <= _MAX_ELEMENTS_AT_ONCE:
            return
        if tag in ("c", "v", "is", "t"):
            raise TooLargeError(f"{self._name} has more than the limit of {MAX_COLUMNS:,} columns.")
        raise TooLargeError(f"{self._name} has more than the limit of {_MAX_ELEMENTS_AT_ONCE:,} styles or the like.")

    def _refuse_doctype(self, *declaration: object) -> None:
        """Its entities can make a short file stand for a huge one."""
        raise RefusalError(f"{self._name} declares a document type, which no spreadsheet does.")
