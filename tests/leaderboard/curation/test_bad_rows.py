"""The bad rows of a table are listed together, whichever step of an import finds each."""

import pytest

from editrank.cases.folder import read_dataset
from editrank.errors import RefusalError
from editrank.outputs.lists import read_records
from leaderboard.curation import case_imports
from tests.support.files import picture, unpacked
from tests.support.flows import as_file, drain, fresh, imported, judged

ROWS = [
    "id,category,instruction,source,source_prompt,mask",
    "1,add,Add.,1.png,,",
    "2,add,,1.png,,",
    "3,add,Add.,broken.png,,",
    f"4,add,Add.,1.png,{'long ' * 900},",
    "5,add,Add.,1.png,,broken-mask.png",
]
FILES = {"cases.csv": "\n".join(ROWS).encode(), "1.png": picture(), "broken.png": b"text", "broken-mask.png": b"text"}


def assert_lists_all(message):
    assert message.startswith("4 rows cannot be used:")
    for line in (3, 4, 5, 6):
        assert f"cases.csv, line {line}: " in message


def test_a_zip_in_the_admin(board, ada):
    job = case_imports.receive_zip(board.version.benchmark, as_file(FILES), ada)
    drain()
    assert fresh(job).state == "failed"
    assert_lists_all(fresh(job).message)


def test_a_folder(fake, tmp_path):
    with pytest.raises(RefusalError) as refusal:
        imported(unpacked(tmp_path / "mine", FILES))
    assert_lists_all(str(refusal.value))


def test_no_reader_gets_a_table_without_its_bad_rows(tmp_path):
    with pytest.raises(RefusalError, match="line 3: "):
        read_dataset(unpacked(tmp_path, FILES))


@pytest.mark.parametrize(
    ("name", "text"),
    [("list.json", b'[{"id": 1}, 2, 3, 4]'), ("list.jsonl", b'{"id": 1}\n{"id": 2\n{id: 3}\n{"id": 4}\n5')],
)
def test_json(name, text):
    with pytest.raises(RefusalError, match="3 rows cannot be used"):
        list(read_records(name, text, []))


def folder_with_table(tmp_path, text):
    return unpacked(tmp_path / "mine", {"cases.csv": text.encode(), "1.png": picture()})


def test_a_header_is_told_what_it_lacks(fake, tmp_path):
    with pytest.raises(RefusalError, match=r"lacks the column 'instruction'\. It has: id, category, prompt, source"):
        imported(folder_with_table(tmp_path, "id;category;prompt;source\n1;add;Add it.;1.png"))


@pytest.mark.parametrize("rows", [("2,add,,1.png", "1,add,Again.,1.png"), ("2,add,Add.,2.png", "3,add,Add.,cases.csv")])
def test_every_bad_row_is_listed_at_once(fake, tmp_path, rows):
    with pytest.raises(RefusalError, match=r"2 rows cannot be used:\ncases.csv, line 3: .*\ncases.csv, line 4: "):
        imported(folder_with_table(tmp_path, "\n".join(["id,category,instruction,source", "1,add,Add.,1.png", *rows])))


def test_a_category_cannot_reverse_the_page(fake, tmp_path, client, ada):
    board = imported(folder_with_table(tmp_path, "id,category,instruction,source\n1,a\u202edd,Add.,1.png"))
    entry = judged(ada, board, {"Mine/a\u202edd/1.png": picture(seed=1)})
    assert entry.standing.judged == 1
    assert "\u202e" not in client.get(board.get_absolute_url()).text
