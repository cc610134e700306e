"""Each file, option and column that an import is given is used, or the user is told."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.cases.options import TableOptions, parse_mapping
from editrank.cases.sources import read_source
from editrank.errors import RefusalError
from editrank.progress import no_progress
from editrank.protocols.fields import listed_items, written_list
from tests.support.files import unpacked
from tests.support.tables import labels, parquet, workbook

ROW = {"instruction": "Add.", "source": "a.png"}
CSV = "instruction,source\nAdd.,a.png\n"
SHEET = [list(ROW), list(ROW.values())]
SPLIT_CSV = "instruction,source,split\nA.,a.png,train\nB.,a.png,Test\n"
PROTOCOL = "name: Own\nscale: {low: 0, high: 5}\ndimensions:\n  - {key: done, asks: 'Done?'}\n"


@pytest.fixture
def read(tmp_path):
    def read(files, **options):
        contents = {}
        for name, content in files.items():
            written = json.dumps(content) if isinstance(content, list | dict) else content
            contents[name] = written.encode() if isinstance(written, str) else written
        [dataset] = read_source(
            str(unpacked(tmp_path / "set", contents)), tmp_path, no_progress, TableOptions(**options)
        )
        return dataset

    return read


@pytest.mark.parametrize(
    ("files", "options", "names"),
    [
        ({"cases.csv": SPLIT_CSV}, {"split": "test"}, ["all/2"]),
        ({"all.csv": SPLIT_CSV}, {"split": "train"}, ["all/1"]),
        ({"cases.csv": SPLIT_CSV, "benchmark.json": {"split": "test"}}, {}, ["all/2"]),
        ({"cases.csv": SPLIT_CSV.replace("split", "set")}, {"split": "test", "columns": {"Split": "set"}}, ["all/2"]),
        ({"test.csv": SPLIT_CSV.replace("Test", "easy"), "train.csv": CSV}, {"split": "test"}, ["all/1", "all/2"]),
        ({"cases.xlsx": workbook({"train": SHEET * 2, "test": SHEET})}, {"split": "test"}, ["all/1"]),
        ({"cases.parquet": parquet([ROW | {"split": 1}], split=labels("dev", "test"))}, {"split": "test"}, ["all/1"]),
        ({"cases.xlsx": workbook({"add": SHEET, "cut": SHEET})}, {}, ["add/1", "cut/2"]),
        ({"cases.xlsx": workbook({"cases": SHEET + SHEET[1:], "test": SHEET})}, {"split": "test"}, ["all/1"]),
        ({"add/meta/a.csv": CSV, "cut/meta/b.csv": CSV}, {}, ["add/1", "cut/2"]),
        ({"cases.json": [ROW | {"category": "add"}]}, {"columns": {"category": ""}}, ["all/1"]),
        (
            {"cases.csv": (CSV + "é,a.png").encode("cp1252"), "benchmark.json": {"encoding": "cp1252"}},
            {},
            ["all/1", "all/2"],
        ),
    ],
    ids=range(12),
)
def test_the_right_rows_are_taken_into_the_right_categories(read, files, options, names):
    assert [f"{case.category}/{case.id}" for case in read(files, **options).records] == names


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        (
            {"cases.csv": SPLIT_CSV},
            {},
            'splits train, test, and all were taken. For one, give {"split": "test"} in the',
        ),
        ({"cases.csv": SPLIT_CSV}, {"split": "test"}, "The split 'test' has 1 of the table's 2 rows."),
        ({"cases.xlsx": workbook({"train": SHEET, "test": SHEET})}, {}, "splits train, test, and all were taken"),
        ({"cases.parquet": parquet([ROW])}, {"encoding": "gbk"}, "it was not used for a .parquet file"),
        ({"cases.xlsx": workbook({"a": SHEET})}, {"encoding": "gbk"}, "it was not used for a .xlsx file"),
        ({"cases.csv": CSV, "cases.xlsx": b""}, {}, "cases.xlsx was left out, because cases.csv goes before it"),
        ({"data/a.csv": CSV, "data/benchmark.json": {"private": True}}, {}, "data/benchmark.json was not used"),
        ({"a.parquet": parquet([ROW]), "more.csv": CSV}, {}, "These tables were left out: more.csv"),
        ({"cases.json": {"cases": [ROW], "more": [ROW]}}, {}, "only the key 'cases' was read, and not: more"),
        ({"cases.csv": "instruction,,source\nAdd.,b.png,a.png"}, {}, "line 2: column 2 has no name"),
        ({"cases.json": [ROW | {"mask": "a.npy"}]}, {}, "record 1: 'mask' names no picture"),
        ({"cases.json": [ROW | {"lang": "cn"}]}, {}, "no column 'language'. If it is 'lang'"),
        ({"cases.json": [ROW | {"kind": "a"}]}, {"columns": {"categroy": "kind"}}, "Did you mean 'category'?"),
        (
            {"cases.json": [ROW | {"text": "B."}]},
            {"columns": {"instruction": "text"}},
            "own 'instruction' was left out",
        ),
        (
            {"cases.json": [ROW | {"instruction_2": "B."}]},
            {},
            "read as turns, which each take an output: instruction_2",
        ),
        ({"cases.csv": CSV}, {"columns": {"target": ""}}, "no column 'target' to leave as plain text"),
        ({"cases.csv": CSV, "benchmark.json": {"colums": {}}}, {}, "Did you mean 'columns'?"),
        (
            {"cases.csv": CSV, "benchmark.json": {"protocol": "gedit"}, "protocol.yaml": PROTOCOL},
            {},
            "'gedit' was not used",
        ),
        (
            {
                "a.json": [{"id": 1, "edited_prompt": "A.", "edit_type": "add", "path": "a.png"}],
                "a.png": b"",
                "protocol.yaml": PROTOCOL,
            },
            {},
            "protocol.yaml was not used, because the folder holds the published benchmark unieditbench",
        ),
    ],
    ids=range(19),
)
def test_what_is_not_used_is_named(read, files, options, words):
    assert words in "\n".join(read(files, **options).notices)


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({"cases.csv": SPLIT_CSV}, {"split": "dev"}, "has no split 'dev'.*Its column 'split' has: train, test"),
        ({"cases.csv": CSV}, {"split": "dev"}, "has no split 'dev'.*It has no column 'split'"),
        ({"train.csv": CSV, "test.csv": CSV}, {"split": "tset"}, "has the splits train, test, and not 'tset'"),
        ({"a.csv": CSV, "more/b.csv": CSV}, {}, "holds several tables"),
        ({"cases.csv": "source,turn_0,turn_1\na.png,A.,B.\na.png,,B."}, {}, "line 3: Turn 0 has no instruction"),
        ({"cases.csv": "instruction,source_0,source_1\nA.,a.png,\nA.,,b.png"}, {}, "line 3: 'source' is missing"),
        ({"cases.parquet": parquet([ROW | {"category": -1}], category=labels("a"))}, {}, "'category' is missing"),
        (
            {"cases.parquet": parquet([ROW | {"category": 1}], category=labels("a"))},
            {},
            "row 1: 'category' holds the class label 1",
        ),
        ({"cases.parquet": parquet([ROW | {"Source": "b.png"}])}, {}, "'Source' is given twice"),
        ({"a.json": [{"source": "a.png", "old_prompt": "A.", "new_prompt": "B."}]}, {}, '"instruction": "COLUMN"'),
        ({"cases.csv": CSV}, {"columns": {"source": None}}, "must map text to text"),
        ({"cases.csv": CSV, "benchmark.json": '{"name": "A"} {"private": true}'}, {}, "must hold one JSON object"),
        ({"cases.csv": CSV, "protocol.yaml": PROTOCOL, "protocol.yml": PROTOCOL}, {}, "Keep only one"),
    ],
    ids=range(13),
)
def test_what_is_unclear_is_refused(read, files, options, words):
    with pytest.raises(RefusalError, match=words):
        read(files, **options)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("columns: [{key: anwser, kind: list}]", "no dimension, subset or route uses the column 'anwser'"),
        ("columns: [{key: a}, {key: A}]", "the column 'a' is described twice"),
        ("  - {key: a, guide: Hm, lowest_of: [{key: b, asks: B}]}", "'guide' belongs in the questions under"),
        ("  - {key: a, metric: l1, against: target, needs: mask}", "a metric against the target can need no other"),
    ],
)
def test_a_part_of_a_protocol_that_would_have_no_effect_is_refused(read, lines, words):
    with pytest.raises(RefusalError, match=f"protocol.yaml, line 5: {words}"):
        read({"cases.csv": CSV, "protocol.yaml": PROTOCOL + lines})


def test_one_of_our_columns_cannot_be_mapped_twice():
    with pytest.raises(RefusalError, match="is mapped to both 'a' and 'b'"):
        parse_mapping(["source=a", "Source=b"])


@pytest.mark.parametrize(
    ("feature", "cell", "names"),
    [
        ({"feature": labels("a", "b"), "_type": "List"}, [1, 0], ["b", "a"]),
        ([labels("a", "b")], [1, -1], ["b", None]),
        ({"feature": {"kind": labels("a", "b")}, "_type": "Sequence"}, {"kind": [1]}, {"kind": ["b"]}),
        (
            {"feature": labels("a", "b"), "size": {"_type": "Value"}},
            {"feature": 1, "size": 1},
            {"feature": "b", "size": 1},
        ),
    ],
)
def test_class_labels_get_their_names_inside_lists_and_objects(read, feature, cell, names):
    [case] = read({"cases.parquet": parquet([ROW | {"tags": cell}], tags=feature)}).records
    assert case.extras == {"tags": names}


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=60), max_size=5))
def test_a_list_comes_back_as_json_python_or_numpy_wrote_it(items):
    for cell in (json.dumps(items), repr(items), str(np.array(items, dtype=object))):
        assert listed_items("turns", cell) == items


@pytest.mark.parametrize("text", ["[Left] Add a lamp.", '["A"] becomes ["B"]', '("A")', "[" * 5000])
def test_text_in_brackets_is_no_list(text):
    assert written_list(text) is None
