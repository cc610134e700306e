import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.cases.folder import REQUIRED, read_dataset
from editrank.cases.tables.reader import read_table
from editrank.errors import RefusalError

ROW = {"id": "0019", "category": "add", "instruction": "Add a café, please", "source": "s/1.png", "note": "x"}
CSV = 'id,category,instruction,source,note\n0019,add,"Add a café, please",s/1.png,x\n'


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_dataset(folder).records)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cases.jsonl", json.dumps(ROW)),
        ("cases.jsonl", "\ufeff\r\n" + json.dumps(ROW, ensure_ascii=False) + "\r\n\r\n"),
        ("cases.jsonl", json.dumps(ROW, indent=2)),
        ("cases.json", json.dumps([ROW])),
        ("cases.json", json.dumps({"cases": [ROW]}).encode("utf-16")),
        ("cases.csv", CSV),
        ("cases.csv", CSV.replace(" ", "\xa0")),
        ("Cases.CSV", CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("cases.csv", CSV.encode("utf-16")),
        ("cases.csv", CSV.replace("é", "e\u0301")),
        (
            "cases.csv",
            "My cases\n\nID; Category;Instruction;Source;Note;\n0019;add;Add a café, please;s/1.png;x;\n;;;;\n",
        ),
    ],
    ids=range(11),
)
def test_the_same_case_however_it_was_saved(tmp_path, name, content):
    [case] = read(tmp_path, name, content)
    assert case.id == "0019"
    assert case.category == "add"
    assert case.instruction == "Add a café, please"
    assert case.extras == {"note": "x"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cases.jsonl", "", "holds no cases"),
        ("cases.jsonl", json.dumps(ROW) + "\n{oops}\n", "line 2: not valid JSON"),
        ("cases.jsonl", f"{json.dumps(ROW)}\n\n{json.dumps(ROW)}", "line 3: the id '0019' is already used at .*line 1"),
        ("cases.json", json.dumps([ROW | {"instruction": " "}]), "record 1: 'instruction' is missing"),
        ("cases.json", json.dumps([ROW | {"mask": ["a.png", "b.png"]}]), "'mask' holds 2 pictures"),
        ("cases.json", json.dumps([ROW | {"source": "../secret.png"}]), "lies outside"),
        ("cases.json", json.dumps([ROW | {"id": "a/b"}]), "cannot be a file name"),
        ("cases.json", "[1]", "must be a JSON object"),
        ("cases.json", "[" * 100_000, "nested too deeply"),
        ("cases.csv", "a,b\n1,2\n", "no header row"),
        ("cases.csv", CSV + "2,add,one, two,s.png,x\n", "line 3: more cells than columns"),
        ("cases.csv", CSV + '2,add,"open,s.png\n', "line 3: not valid CSV"),
        ("cases.csv", bytes(range(256)), r"line \d: this is not utf-8 text"),
        ("cases.csv", CSV + "2,add,#REF!,s.png,x\n", "line 3: 'instruction' holds the spreadsheet's error #REF!"),
        ("cases.csv", "instruction,source,Source\nAdd.,a.png,b.png", "line 2: 'Source' is given twice"),
        ("cases.jsonl", '{"instruction": "A.", "instruction": "B."}', "the key 'instruction' is used twice"),
        ("notes.txt", "", "holds none of"),
    ],
    ids=range(17),
)
def test_names_the_file_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(RefusalError, match=message):
        read(tmp_path, name, content)


cells = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a"), min_size=1).map(str.strip).filter(bool)
cells = cells.filter(lambda cell: not cell.startswith("#"))  # A spreadsheet's errors, such as #N/A, are refused.


@given(st.lists(st.fixed_dictionaries(dict.fromkeys(REQUIRED, cells)), max_size=4), st.sampled_from(",;\t"))
def test_what_a_csv_or_json_writer_wrote_comes_back(tmp_path_factory, rows, separator):
    text = io.StringIO()
    writer = csv.DictWriter(text, REQUIRED, delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    for name, content in (("cases.csv", text.getvalue()), ("cases.jsonl", lines)):
        path = tmp_path_factory.getbasetemp() / name
        path.write_bytes(content.encode())
        assert [row for _, row in read_table(path, REQUIRED)] == rows
