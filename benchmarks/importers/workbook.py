"""Read the cells of an Excel workbook as the text that a CSV file of it would hold."""

import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError

SUFFIX = ".xlsx"
MAX_UNPACKED_BYTES = 500_000_000
MAX_COLUMNS = 200


def sheet_rows(path: Path) -> list[list[str]]:
    """Return the rows of the sheet named "cases", or else of the first visible one. A formula gives its last value."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
        if unpacked_bytes > MAX_UNPACKED_BYTES:
            raise RefusalError(f"{path.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB.")

        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and extensions that play no part here.
            return list(_rows_of(openpyxl.load_workbook(file, read_only=True, data_only=True)))
    except RefusalError:
        raise
    except Exception as error:  # openpyxl passes on the errors of its zip and XML readers
        raise RefusalError(f"{path.name} is damaged, has a password, or is no Excel workbook.") from error


def _rows_of(workbook: Any) -> Iterator[list[str]]:
    sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    sheet = next((sheet for sheet in sheets if sheet.title.lower() == "cases"), sheets[0])
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut the table short.

    for row in sheet.iter_rows():
        yield [_text_of(cell) for cell in row[:MAX_COLUMNS]]


def _text_of(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()

    if type(value) in (int, float) and value == int(value):
        # An id such as 0019 is stored as 19, with a format that shows the zeros.
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 1
        return f"{int(value):0{digits}}"
    return str(value)
