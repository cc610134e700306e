"""A text file is UTF-8, unless its byte order mark or its user says otherwise. Nothing is guessed."""

import codecs
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.cases.folder import read_dataset
from editrank.cases.tables import decoding
from editrank.cases.tables.reader import stream_rows
from editrank.errors import RefusalError

INSTRUCTIONS = {
    "windows-1252": ("cp1252", "Write “Café” on the sign."),
    "latin1": ("cp1252", "Add a 5 € tag"),
    "mac-roman": ("mac-roman", "Größe ändern"),
    "cp1251": ("cp1251", "Удали фон"),
    "gbk": ("gbk", "删除背景"),
    "cp932": ("cp932", "空を青くして"),
    "cp949": ("cp949", "배경 제거"),
}
MARKS = {"utf-8": codecs.BOM_UTF8, "utf-16-le": codecs.BOM_UTF16_LE, "utf-16-be": codecs.BOM_UTF16_BE}


def write(folder, instruction, encoding, line_end="\r\n"):
    lines = ["instruction,source", "Add.,1.png", f"{instruction},2.png"]
    (folder / "cases.csv").write_bytes(line_end.join(lines).encode(encoding))
    return folder


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_a_code_page_is_read_only_when_it_is_named(tmp_path, name):
    encoding, instruction = INSTRUCTIONS[name]
    write(tmp_path, instruction, encoding)
    with pytest.raises(RefusalError, match=r"cases\.csv, line 3: this is not utf-8 text\. Save the file as UTF-8"):
        read_dataset(tmp_path)

    dataset = read_dataset(tmp_path, name)
    assert dataset.records[1].instruction == instruction
    assert dataset.notices == []


@given(
    lines=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\x1a\ufeff"))),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    encoding=st.sampled_from(list(MARKS)),
    block_bytes=st.integers(1, 9),
)
def test_marked_text_comes_back_wherever_its_blocks_end(lines, line_end, encoding, block_bytes):
    data = MARKS[encoding] + "".join(line + line_end for line in lines).encode(encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "_BLOCK_BYTES", block_bytes)
        found = list(decoding.decoded_lines("a.csv", io.BytesIO(data), None, pytest.fail))
    assert found == [line + "\n" for line in lines]


@pytest.mark.parametrize(
    ("encoding", "line_end", "line"), [("mac-roman", "\r", 3), ("utf-16-le", "\n", 1), ("utf-32", "\n", 1)]
)
def test_the_first_line_that_is_no_text_is_named(tmp_path, encoding, line_end, line):
    with pytest.raises(RefusalError, match=f"line {line}: this is not"):
        read_dataset(write(tmp_path, "Café", encoding, line_end))


def test_a_byte_order_mark_overrules_the_user_who_is_told(tmp_path):
    dataset = read_dataset(write(tmp_path, "Café", "utf-8-sig"), "gbk")
    assert dataset.records[1].instruction == "Café"
    assert dataset.notices == ["cases.csv was read as utf-8 and not as gbk, because its byte order mark says so."]


@pytest.mark.parametrize("name", ["hex", "klingon", "a\0b", "undefined"])
def test_an_unknown_encoding_is_refused(tmp_path, name):
    with pytest.raises(RefusalError, match="There is no text encoding"):
        read_dataset(write(tmp_path, "Add.", "ascii"), name)


def test_a_streamed_table_is_refused_before_its_first_row(tmp_path):
    table = tmp_path / "long.csv"
    table.write_bytes(b"instruction\n" + b"Add.\n" * 20_000 + "Café".encode("cp1252"))
    with pytest.raises(decoding.EncodingError, match=r"line 20002: this is not utf-8 text.*\)\.$"):
        next(stream_rows(table, ["instruction"]))

    *_, last = stream_rows(table, None, "cp1252")
    assert last == ("long.csv, line 20002", {"instruction": "Café"})
