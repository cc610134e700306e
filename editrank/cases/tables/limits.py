"""How large a table may be, and the counting that holds every reader to it.

A few bytes can stand for a huge table, so each reader checks what a file announces before it reads it.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from editrank.errors import RefusalError, TooLargeError

#: A row's place for messages, such as "cases.csv, line 4", and its values by column.
Row = tuple[str, dict[str, Any]]
#: A row, or the reason why it cannot be read. A fault of the whole table is raised instead.
RowOrFault = Row | RefusalError
_Counted = TypeVar("_Counted", bound=RowOrFault)

MAX_COLUMNS = 1000
#: How deeply lists and objects may be nested in a cell.
MAX_DEPTH = 20
#: A text file that is read whole, and one row of any CSV or JSON Lines file.
MAX_TEXT_FILE_BYTES = 100_000_000
MAX_ROW_CHARACTERS = 25_000_000
#: The keys and values of JSON that is parsed in one piece. Each takes up to 100 bytes of memory.
MAX_JSON_VALUES = 5_000_000
#: A file may unpack to this many bytes. One that can hold pictures may also unpack to a multiple of its own size.
MAX_UNPACKED_BYTES = 500_000_000
MAX_EXPANSION = 50


@dataclass(frozen=True)
class TableLimits:
    """The limits on all the tables that are read together. Embedded files count only towards the unpacked size."""

    files: int
    rows: int
    #: Each item of a list in a cell counts as a cell.
    cells: int
    characters: int
    cell_characters: int

    def check_files(self, name: str, count: int) -> None:
        if count > self.files:
            raise TooLargeError(f"{name} holds more than the limit of {self.files:,} tables.")


#: For what a site stores, shows and takes from its users.
ON_A_SITE = TableLimits(files=1000, rows=100_000, cells=3_000_000, characters=100_000_000, cell_characters=1_000_000)
#: For the library, and the commands that need no site. A cell has room for a picture in base64.
LOCALLY = TableLimits(
    files=50_000, rows=5_000_000, cells=200_000_000, characters=10_000_000_000, cell_characters=20_000_000
)
#: For a table of which one row at a time is in memory.
STREAMED = TableLimits(
    files=1, rows=sys.maxsize, cells=sys.maxsize, characters=sys.maxsize, cell_characters=MAX_ROW_CHARACTERS
)


class Meter:
    """Adds up amounts, and refuses with its message once they are over its limit."""

    def __init__(self, limit: int, message: str) -> None:
        self.total = 0
        self._limit = limit
        self._message = message

    def add(self, amount: int) -> None:
        self.total += amount
        if self.total > self._limit:
            raise TooLargeError(self._message)


def unpacking_meter(name: str, packed_bytes: int = 0) -> Meter:
    """Count the bytes that a file unpacks to."""
    limit = max(MAX_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes)
    return Meter(limit, f"{name} unpacks to more than the limit of {limit // 10**6:,} MB.")


def check_columns(where: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise TooLargeError(f"{where} has more than the limit of {MAX_COLUMNS:,} columns.")


def row_too_long(where: str) -> TooLargeError:
    return TooLargeError(f"{where}: the row is longer than the limit of {MAX_ROW_CHARACTERS:,} characters.")


def count_json_values(text: str | bytes | bytearray) -> int:
    """Estimate the keys and values without parsing them. The same marks inside of texts are counted too."""
    if isinstance(text, str):
        return sum(map(text.count, ",:[{"))
    return sum(map(text.count, b",:[{"))


@dataclass
class Size:
    """What a cell or a row holds."""

    values: int = 0
    characters: int = 0
    file_bytes: int = 0


def _size_of(where: str, cell: object) -> Size:
    """Measure a cell, with everything in its lists and objects."""
    if isinstance(cell, str):
        return Size(1, len(cell))

    size = Size()
    items = [cell]
    for _ in range(MAX_DEPTH + 1):
        size.values += len(items)
        inner_items: list[object] = []
        for item in items:
            if isinstance(item, str):
                size.characters += len(item)
            elif isinstance(item, bytes):
                size.file_bytes += len(item)
            elif isinstance(item, int):
                size.characters += item.bit_length() // 3
            elif isinstance(item, list | tuple):
                inner_items += item
            elif isinstance(item, dict):
                size.characters += sum(map(len, item))
                inner_items += item.values()

        if not inner_items:
            return size
        items = inner_items
    raise TooLargeError(f"{where}: a cell is nested deeper than the limit of {MAX_DEPTH} levels.")


class Tally:
    """Counts what one data set's tables hold, and refuses them as soon as that is over the limits."""

    def __init__(self, limits: TableLimits = LOCALLY) -> None:
        self.limits = limits
        self.lines = 0
        self.file_bytes = 0
        self._rows = 0
        self._cells = 0
        self._characters = 0
        self._columns: set[str] = set()

    def check_room(self, name: str, rows: int = 0, cells: int = 0) -> None:
        """Refuse a table that would add this many rows and cells, before they are read."""
        if self._rows + rows > self.limits.rows:
            raise TooLargeError(f"{name}: the table has more than the limit of {self.limits.rows:,} rows.")
        if self._cells + cells > self.limits.cells:
            raise TooLargeError(f"{name}: the table has more than the limit of {self.limits.cells:,} cells.")

    def counted(self, name: str, rows: Iterable[_Counted]) -> Iterator[_Counted]:
        """Pass on the rows of one file."""
        for row in rows:
            self.add(name, row)
            yield row

    def add(self, name: str, row: RowOrFault) -> Size:
        """Count one row of a file, and return its size."""
        size = Size()
        if not isinstance(row, RefusalError):
            where, cells = row
            size = self._size_of_row(where, cells)
            self._columns.update(cells)
            self._characters += sum(map(len, cells))  # Each case is stored with its columns' names.

        self.file_bytes += size.file_bytes
        self._rows += 1
        self._cells += size.values
        self._characters += size.characters

        self.check_room(name)
        check_columns(name, len(self._columns))
        if self._characters > self.limits.characters:
            raise TooLargeError(f"{name}: the table has more than the limit of {self.limits.characters:,} characters.")
        return size

    def _size_of_row(self, where: str, cells: Mapping[str, Any]) -> Size:
        limit = self.limits.cell_characters
        total = Size()
        for column, cell in cells.items():
            size = _size_of(where, cell)
            if max(size.characters, size.values) > limit:
                raise TooLargeError(f"{where}: '{column[:60]}' is longer than the limit of {limit:,} characters.")

            total.values += size.values
            total.characters += size.characters
            total.file_bytes += size.file_bytes
        return total
