"""Workbooks and Parquet files as Excel and `datasets` write them."""

import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def workbook(sheets, merged=(), hidden=(), change=lambda sheet: None):
    """The bytes of a workbook with these rows by sheet. `merged` and `change` are for its first sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    change(book.worksheets[0])

    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def labels(*names):
    return {"names": list(names), "_type": "ClassLabel"}


def parquet(rows, **features):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows).replace_schema_metadata(metadata), file)
    return file.getvalue()
