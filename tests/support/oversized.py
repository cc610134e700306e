"""Small files that stand for huge tables, and large ones that are costly to parse."""

import io
import json
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.tables import workbook

#: With these columns, every kind of reader gets as far as the limit.
ROW = {"instruction": "Add.", "source": "a.png", "model": "A", "left": "A", "right": "B", "winner": "tie"}
HEADER = ",".join(ROW)
LINE = ",".join(ROW.values())
SHEET = "xl/worksheets/sheet1.xml"
_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_STRINGS_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"


def edited_workbook(member, old, new, strings=""):
    """A workbook of one row, with a change to one of its XML files and perhaps with shared strings."""
    with zipfile.ZipFile(io.BytesIO(workbook({"One": [list(ROW), list(ROW.values())]}))) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert old in files[member]
    files[member] = files[member].replace(old, new, 1)
    if strings:
        files["strings.xml"] = f'<sst xmlns="{_NAMESPACE}">{strings}</sst>'
        listing = f'<Override PartName="/strings.xml" ContentType="{_STRINGS_TYPE}"/><Override'
        files["[Content_Types].xml"] = files["[Content_Types].xml"].replace("<Override", listing, 1)

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in files.items():
            archive.writestr(name, xml)
    return file.getvalue()


def with_rows(xml, strings=""):
    return edited_workbook(SHEET, "</sheetData>", f"{xml}</sheetData>", strings)


def with_sheets(count):
    sheets = '<sheet name="Two" sheetId="2" r:id="rId1"/>' * count
    return edited_workbook("xl/workbook.xml", "</sheets>", f"{sheets}</sheets>")


def with_merged_cells(count, rows):
    merged = f'<mergeCell ref="A2:F{rows}"/>' * count
    return edited_workbook(SHEET, "</sheetData>", f'<row r="{rows}"/></sheetData><mergeCells>{merged}</mergeCells>')


def shared(value, count):
    """A column whose rows all hold one value, which is stored once."""
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), count), [value])


def _table(rows, columns):
    return pa.table({name: shared(value, rows) for name, value in ROW.items()} | columns)


def parquet(rows, **columns):
    file = io.BytesIO()
    pq.write_table(_table(rows, columns), file, compression="zstd", store_schema=False, write_statistics=False)
    return file.getvalue()


def arrow(rows, **columns):
    table = _table(rows, columns)
    file = io.BytesIO()
    with pa.ipc.new_stream(file, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return file.getvalue()


def one_list(items):
    return pa.ListArray.from_arrays([0, len(items)], items)


def json_row(**cells):
    return json.dumps(ROW | cells).encode()


def wide_csv(count):
    return f"{HEADER},{','.join(f'c{number}' for number in range(count))}\n{LINE}{',1' * count}".encode()


def tar_of_zeros(size):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as tar, Path("/dev/zero").open("rb") as zeros:
        member = tarfile.TarInfo("cases.csv")
        member.size = size
        tar.addfile(member, zeros)
    return file.getvalue()


def _request(**changes):
    return json.dumps({"items": [{"source": "", "output": "", "instruction": "Do."} | changes]}).encode()


#: What `tests.perf.large_tables` measures.
OVERSIZED = {
    "row 2,000,000,000.xlsx": lambda: with_rows('<row r="2000000000"><c><v>1</v></c></row>'),
    "wide row.xlsx": lambda: with_rows(f"<row>{'<c><v>1</v></c>' * 10**7}</row>"),
    "far cells.xlsx": lambda: with_rows('<row><c r="XFD1"/></row>' * 500_000),
    "10 million rows.xlsx": lambda: with_rows("<row><c><v>1</v></c></row>" * 10**7),
    "90 MB cell.xlsx": lambda: with_rows(f'<row><c t="str"><v>{"a" * 90_000_000}</v></c></row>'),
    "one shared string.xlsx": lambda: with_rows(
        '<row><c t="s"><v>0</v></c></row>' * 50_000, f"<si><t>{'a' * 900_000}</t></si>"
    ),
    "many shared strings.xlsx": lambda: with_rows("", "<si><t>a</t></si>" * 20_000_000),
    "many styles.xlsx": lambda: edited_workbook("xl/styles.xml", "</fonts>", f"{'<font/>' * 10**7}</fonts>"),
    "many sheets.xlsx": lambda: with_sheets(100_000),
    "merged cells.xlsx": lambda: with_merged_cells(100_000, 1_000_000),
    "shared 10 MB text.parquet": lambda: parquet(1000, note=shared("a" * 10**7, 1000)),
    "shared 10 MB file.parquet": lambda: parquet(1000, source=shared(b"a" * 10**7, 1000)),
    "10 million rows.parquet": lambda: parquet(10**7),
    "90 MB cell.parquet": lambda: parquet(1, note=["a" * 90_000_000]),
    "200,000 columns.parquet": lambda: parquet(1, **{f"c{number}": [1] for number in range(200_000)}),
    "list of shared texts.parquet": lambda: parquet(1, note=one_list(shared("a" * 10**7, 1000))),
    "list of 300 million.parquet": lambda: parquet(1, note=one_list(pa.nulls(3 * 10**8))),
    "shared 10 MB file.arrow": lambda: arrow(1000, source=shared(b"a" * 10**7, 1000)),
    "10 million rows.arrow": lambda: arrow(10**7),
    "compressed 1.2 GB cell.arrow": lambda: arrow(1, note=["a" * 1_200_000_000]),
    "10 million rows.csv": lambda: f"{HEADER}\n".encode() + b"a,b,c\n" * 10**7,
    "empty lines.csv": lambda: f"{HEADER}\n".encode() + b"\r" * 99_000_000,
    "90 MB cell.csv": lambda: f"{HEADER},note\n{LINE},{'a' * 90_000_000}".encode(),
    "200,000 columns.csv": lambda: wide_csv(200_000),
    "10 million rows.jsonl": lambda: b"{}\n" * 10**7,
    "90 MB cell.jsonl": lambda: json_row(note="a" * 90_000_000),
    "200,000 columns.jsonl": lambda: json_row(**{f"c{number}": 1 for number in range(200_000)}),
    "10 million rows.json": lambda: b"[" + b"{}," * 10**7 + b"{}]",
    "90 MB cell.json": lambda: json_row(note="a" * 90_000_000 + "\N{CAT}"),
    "deep.json": lambda: json_row(note=json.loads("[" * 500 + "]" * 500)),
    "deeper.json": lambda: b"[" * 4_000_000,
    "1 GB.tar.gz": lambda: tar_of_zeros(10**9),
    "20 MB of items.request": lambda: b'{"items": [' + b"{}," * 6_700_000 + b"{}]}",
    "20 MB of fields.request": lambda: _request(fields={"a": [[]] * 5_000_000}),
    "wrong references.request": lambda: _request(references=[1] * 990_000),
    "wrong mask.request": lambda: _request(mask=["a"] * 990_000, output=[1] * 9, instruction=[1] * 9),
    "unknown keys.request": lambda: _request(**{f"k{number}": 1 for number in range(490_000)}),
}
