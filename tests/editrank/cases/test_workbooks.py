"""A workbook's sheets, merged cells and formulas, for an import and for every other reader of tables."""

import io
import zipfile
from datetime import date

import pytest

from editrank.cases.tables.reader import stream_rows
from editrank.errors import RefusalError
from tests.support.files import zipped
from tests.support.tables import workbook

HEADER = ["name", "note"]


@pytest.fixture
def notices():
    return []


@pytest.fixture
def read(tmp_path, notices):
    """Give each row's cells, or the words of its fault."""

    def read(content):
        (tmp_path / "a.xlsx").write_bytes(content)
        rows = stream_rows(tmp_path / "a.xlsx", ["name"], notify=notices.append)
        return [str(row) if isinstance(row, RefusalError) else row[1] for row in rows]

    return read


def test_each_sheet_is_read_or_named(read, notices):
    sheets = {
        "About": [["Read me"]],
        "One": [HEADER, ["a", "x"]],
        "Old": [HEADER, ["b"]],
        "Empty": [],
        "Two": [["A title"], ["Note", "Name"], ["y", "c"]],
    }
    assert read(workbook(sheets, hidden=["Old"])) == [{"name": "a", "note": "x"}, {"name": "c", "note": "y"}]
    assert notices == [
        "a.xlsx: these sheets were read: One, Two.",
        "a.xlsx: the sheet 'About' was left out, because it has no header with name.",
        "a.xlsx: the sheet 'Old' was left out, because it is hidden.",
    ]


def test_a_sheet_called_cases_is_read_alone(read, notices):
    assert read(workbook({"Draft": [HEADER, ["a"]], "Cases": [HEADER, ["b"]]})) == [{"name": "b"}]
    assert "the sheet 'Draft' was left out, because another is called 'cases'" in notices[1]


def test_a_merged_cell_counts_in_each_row_and_column_below_the_header(read, notices):
    rows = [["A title"], HEADER, ["a", "shared"], ["b"], [], ["wide"]]
    assert read(workbook({"One": rows}, merged=["A1:B1", "B3:B5", "A6:D6"])) == [
        {"name": "a", "note": "shared"},
        {"name": "b", "note": "shared"},
        {"name": "wide", "note": "wide"},
    ]
    assert notices == []


def test_a_merged_name_covers_its_columns(read, notices):
    rows = [HEADER, ["a", "x", "y"], ["b", "z"], ["c", "wide"]]
    content = workbook({"One": rows}, merged=["B1:C1", "C2:C3", "B4:C4"])
    assert [row["note"] for row in read(content)] == ["x\ny", "z\ny", "wide"]
    assert notices == []


def test_a_hidden_row_is_read_and_named(read, notices):
    content = workbook({"One": [HEADER, ["a"], ["b"]]}, change=lambda sheet: sheet.row_dimensions.group(3, hidden=True))
    assert read(content) == [{"name": "a"}, {"name": "b"}]
    assert notices == ["a.xlsx: hidden rows were read like the others: 1, such as row 3."]


@pytest.mark.parametrize(
    ("value", "text"), [(1.1, "1.10"), (1.125, "1.125"), ("a_x000D_\nb", "a\nb"), ("a_x0010_.png", "a_x0010_.png")]
)
def test_a_cell_is_read_as_it_is_shown_but_loses_no_digit(read, value, text):
    def show_two_decimals(sheet):
        sheet["A2"].number_format = "0.00"

    assert read(workbook({"One": [HEADER, [value]]}, change=show_two_decimals)) == [{"name": text}]


def test_a_row_with_an_error_is_a_fault_and_the_others_are_read(read):
    fault, row = read(workbook({"One": [HEADER, ["a", "#DIV/0!"], ["b"]]}))
    assert fault.startswith("a.xlsx, row 2: 'note' holds the spreadsheet's error #DIV/0!")
    assert row == {"name": "b"}


def with_formula(cell_xml, calculation=b'fullCalcOnLoad="0"'):
    """A workbook whose cell B2 is this XML. openpyxl cannot save a formula's value."""
    with zipfile.ZipFile(io.BytesIO(workbook({"One": [HEADER, ["a", 77]]}))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    files[sheet] = files[sheet].replace(b'<c r="B2" t="n"><v>77</v></c>', cell_xml)
    files["xl/workbook.xml"] = files["xl/workbook.xml"].replace(b'fullCalcOnLoad="1"', calculation)
    return zipped(files)


@pytest.mark.parametrize(
    ("cell_xml", "cells"),
    [
        (b'<c r="B2" t="str"><f>A2</f><v>a</v></c>', {"name": "a", "note": "a"}),
        (b'<c r="B2" t="str"><f>""</f><v></v></c>', {"name": "a"}),
        (b'<c r="B2"><f>1-1</f><v>0</v></c>', {"name": "a", "note": "0"}),
    ],
)
def test_a_formula_gives_its_saved_value(read, cell_xml, cells):
    assert read(with_formula(cell_xml)) == [cells]


def test_a_formula_that_was_never_calculated_is_a_fault(read):
    by_openpyxl = workbook({"One": [HEADER, ["a", "=A2"]]})
    by_xlsxwriter = with_formula(b'<c r="B2"><f>A2</f><v>0</v></c>', b'fullCalcOnLoad="1"')
    for content in (by_openpyxl, by_xlsxwriter):
        [fault] = read(content)
        assert "row 2: the formula in B2 has never been calculated" in fault


@pytest.mark.parametrize(("value", "text"), [(7.0, "7"), (1.1 * 3, "3.3"), (date(2024, 3, 1), "2024-03-01")])
def test_numbers_and_dates_become_plain_text(read, value, text):
    assert read(workbook({"One": [HEADER, [value]]})) == [{"name": text}]


def test_cells_without_a_column_name_are_reported_once(read, notices):
    assert read(workbook({"One": [HEADER, ["a", None, "x"], ["b", None, "y"]]})) == [{"name": "a"}, {"name": "b"}]
    assert notices == ["a.xlsx, row 2: column 3 has no name in the header, so its cells were left out."]
