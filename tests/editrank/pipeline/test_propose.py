from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import editrank
from editrank.judges.base import Failed
from editrank.pipeline.propose import Balance
from editrank.pipeline.taxonomy import UNICBENCH
from tests.support.endpoint import Endpoint
from tests.support.files import encoded, unpacked
from tests.support.scripted_pipeline import Scripted, photo, photos, reply, reply_as, rows_in


@pytest.fixture
def scripted():
    return Scripted()


def test_pictures_become_a_balanced_benchmark_in_two_languages(scripted, tmp_path, caplog):
    pictures = photos(tmp_path / "pictures", 11)
    others = {"more/small.png": encoded(photo(3, (64, 48))), "wide.png": encoded(photo(99, (300, 72)))}
    unpacked(pictures, others | {"broken.jpg": b"text", "notes.txt": b"text", "._000.jpg": b"fork"})

    proposals = editrank.propose(pictures, tmp_path / "out", scripted.model, languages=["en", "zh"], per_picture=4)

    assert proposals.pictures == 14
    assert proposals.left_out == 3
    assert list(proposals.categories.values()) == [2] * 22
    assert "Files that are not used: 1, such as notes.txt." in caplog.text
    broken, small, wide = (tmp_path / "out/left-out.txt").read_text().splitlines()
    assert broken.startswith("broken.jpg: It is")
    assert small == "more/small.png: It looks the same as 003.jpg."
    assert wide == "wide.png: It has 300 x 72 pixels, and a crop would remove over 20% of them."

    english, chinese = (editrank.load_benchmark(tmp_path / "out", language=code) for code in ("en", "zh"))
    assert [case.name for case in english] == [case.name for case in chinese]
    first = english[0]
    assert first.parent == "Object_Editing"
    assert first.instruction == "Do Subject_Addition."
    assert first.fields == {"proposed_by": "scripted"}
    assert first.image.size == (96, 72)
    assert chinese[0].instruction.startswith("请做")


def test_one_instruction_needs_no_model_and_its_own_sources_are_not_read_again(tmp_path, caplog):
    pictures = photos(tmp_path / "pictures", 3)
    for _ in range(2):
        assert editrank.propose(pictures, pictures / "out", instruction="Remove the background.").pictures == 3
    assert [case.instruction for case in editrank.load_benchmark(pictures / "out")] == ["Remove the background."] * 3
    assert "not used" not in caplog.text


def test_repeated_and_unusable_instructions_are_dropped(scripted, tmp_path):
    texts = {"a": "Add a red hat.", "b": "add a red hat", "c": "N/A", "d": ["Blur."], "e": "Blur it.", "other": "No."}
    scripted.meddle = lambda form: texts
    proposals = editrank.propose(photos(tmp_path / "in", 1), tmp_path / "out", scripted.model, taxonomy=list("abcde"))
    assert proposals.categories == {"a": 1, "e": 1}


def test_a_killed_run_goes_on_to_the_same_cases_and_retries_failures(scripted, tmp_path):
    pictures = photos(tmp_path / "pictures", 8)
    editrank.propose(pictures, tmp_path / "whole", Scripted().model)

    def kill(form):
        if scripted.asked == 5:
            raise KeyboardInterrupt

    scripted.meddle = kill
    with pytest.raises(KeyboardInterrupt):
        editrank.propose(pictures, tmp_path / "out", scripted.model)
    scripted.meddle = lambda form: Failed("No reply.")
    assert editrank.propose(pictures, tmp_path / "out", scripted.model).failed == 3
    scripted.meddle = lambda form: None
    assert editrank.propose(pictures, tmp_path / "out", scripted.model).failed == 0

    assert scripted.asked == 5 + 3 + 3
    assert rows_in(tmp_path / "out/cases.jsonl") == rows_in(tmp_path / "whole/cases.jsonl")


def test_shards_share_the_quota_and_drop_each_others_duplicates(scripted, tmp_path):
    pictures = photos(tmp_path / "pictures", 9)
    (pictures / "000b.png").write_bytes(encoded(photo(0)))

    first, last = (
        editrank.propose(pictures, tmp_path / "out", scripted.model, taxonomy=list("abc"), quota=5, shard=shard)
        for shard in ("1/2", "2/2")
    )
    assert first.complete is False
    assert last.categories == {"a": 5, "b": 5, "c": 5}
    assert "000b.png: It looks the same as 000.jpg." in (tmp_path / "out/left-out.txt").read_text()
    assert scripted.asked == 6


def test_a_resumed_run_refuses_a_swapped_model(tmp_path):
    with Endpoint() as server:
        settings = {"EDITRANK_ENDPOINT_MODEL": "m", "EDITRANK_ENDPOINT_URL": server.url}
        server.answer = reply
        editrank.propose(photos(tmp_path / "pictures", 1), tmp_path / "out", "endpoint", settings=settings)

        server.answer = lambda body: reply_as("judge-2", body)
        with pytest.raises(editrank.RefusalError, match="was served by judge-1, and is now served by judge-2"):
            editrank.propose(photos(tmp_path / "pictures", 2), tmp_path / "out", "endpoint", settings=settings)


def test_a_taxonomy_is_read_in_the_encoding_that_is_given(scripted, tmp_path):
    (tmp_path / "kinds.txt").write_text("Café: make it a café", "cp1252")
    options = {"taxonomy": tmp_path / "kinds.txt", "encoding": "cp1252"}
    assert editrank.propose(photos(tmp_path / "in", 1), tmp_path / "out", scripted.model, **options).categories == {
        "Café": 1
    }


def test_nobodys_table_is_replaced(scripted, tmp_path):
    pictures = photos(tmp_path / "pictures", 2)
    with pytest.raises(editrank.RefusalError, match=r"already holds cases\.jsonl"):
        editrank.propose(pictures, unpacked(tmp_path / "other", {"cases.jsonl": b"{}"}), scripted.model)

    table = editrank.propose(pictures, tmp_path / "out", scripted.model).folder / "cases.jsonl"
    table.write_text(table.read_text().replace("Do ", "Please do "))
    with pytest.raises(editrank.RefusalError, match="was edited since"):
        editrank.propose(pictures, tmp_path / "out", scripted.model)
    assert "Please do" in table.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a model"),
        ({"model": "lite"}, "no model that can write. These are: qwen3-vl-4b, qwen3-vl-8b, smolvlm"),
        ({"instruction": " "}, "instruction is empty"),
        ({"model": Scripted().model, "per_picture": 8}, "3 to 7"),
        ({"instruction": "Do.", "per_picture": 5}, "no model is asked"),
        ({"instruction": "Do.", "taxonomy": ["Dim"]}, "no model is asked"),
        ({"instruction": "Do.", "settings": {"EDITRANK_DEVICE": "cpu"}}, "no model is asked"),
        ({"instruction": "Do.", "encoding": "gbk"}, "that of a taxonomy's file"),
        ({"instruction": "Do.", "languages": ["English"]}, "short codes"),
        ({"instruction": "Do.", "shapes": ["wide"]}, "such as 1:1"),
        ({"instruction": "Do.", "shard": "3/2"}, "I at most N"),
    ],
)
def test_a_wrong_argument_is_named(tmp_path, options, message):
    with pytest.raises(editrank.RefusalError, match=message):
        editrank.propose(photos(tmp_path / "pictures", 1), tmp_path / "out", **options)


@given(st.integers(1, 60), st.integers(3, 7), st.none() | st.integers(1, 5))
def test_subtasks_stay_within_one_of_each_other_and_within_the_quota(pictures, count, quota):
    balance = Balance(UNICBENCH, quota)
    offered = Counter(subtask for _ in range(pictures) for subtask in balance.offer(count))
    counts = [offered[subtask] for subtask in UNICBENCH]
    assert max(counts) - min(counts) <= 1
    assert sum(counts) == min(pictures * count, 22 * (quota or 1000))


def test_a_subtask_that_never_fits_does_not_take_every_pictures_place():
    balance = Balance(UNICBENCH, None)
    times_offered = 0
    for _ in range(100):
        if UNICBENCH[5] in balance.offer(3):
            times_offered += 1
            balance.give_back([UNICBENCH[5].key])
    assert 14 < times_offered < 30
