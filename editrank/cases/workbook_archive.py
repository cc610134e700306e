"""The zip that a workbook is. It measures each XML file before openpyxl, which has no limits, may parse it."""

import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from editrank.cases.tables.limits import MAX_COLUMNS, Meter, unpacking_meter
from editrank.errors import RefusalError, TooLargeError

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


class WorkbookArchive(zipfile.ZipFile):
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
