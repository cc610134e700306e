import random
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from editrank.errors import RefusalError
from editrank.judges.base import Failed
from editrank.known.unicbench.importer import SUBTASKS
from editrank.pipeline.pictures import USUAL_SHAPES, SeenPictures, crop_loss, cropped, likeness_of
from editrank.pipeline.propose import Balance
from editrank.pipeline.taxonomy import UNICBENCH, read_taxonomy, taxonomy_from_outline
from editrank.pipeline.verifier_examples import misdescribe
from editrank.pipeline.verify import read_verification
from tests.support.scripted_pipeline import photo

SIDES = st.integers(20, 300)


def test_the_usual_taxonomy_has_unicbenchs_folders():
    assert tuple(subtask.key for subtask in UNICBENCH) == SUBTASKS


def test_a_taxonomy_is_a_table_or_a_list_and_can_name_known_subtasks(tmp_path):
    (tmp_path / "kinds.txt").write_text("Relight: change the light\r\n\r\nsubject removal\r\n", "utf-16")
    (tmp_path / "kinds.csv").write_text("Name;Description\nRelight;change the light\nSubject_Removal;\n")
    relight, removal = read_taxonomy(tmp_path / "kinds.txt")
    assert relight.description == "change the light"
    assert removal == UNICBENCH[1]
    assert read_taxonomy(tmp_path / "kinds.csv") == (relight, removal)

    (tmp_path / "kinds.json").write_text('{"Relight": "change the light", "Subject Removal": null}')
    assert read_taxonomy(tmp_path / "kinds.json") == (relight, removal)
    (tmp_path / "kinds.yaml").write_text("Light: [Dim, {name: Warm, start: Tint}]\nShape:\n  Bend: bend it\n")
    assert [(one.group, one.name) for one in read_taxonomy(tmp_path / "kinds.yaml")] == [
        ("Light", "Dim"),
        ("Light", "Warm"),
        ("Shape", "Bend"),
    ]

    (tmp_path / "kinds.txt").write_text("Add\nadd")
    with pytest.raises(RefusalError, match="line 2: the sub-task 'add' is listed twice"):
        read_taxonomy(tmp_path / "kinds.txt")


def test_a_known_subtask_keeps_its_words_in_another_group():
    [removal] = taxonomy_from_outline("It", {"Mine": ["Subject Removal"]})
    assert removal == replace(UNICBENCH[1], group="Mine")


def test_a_misspelt_column_of_a_taxonomy_is_refused():
    with pytest.raises(RefusalError, match="a sub-task has no 'descripton'"):
        taxonomy_from_outline("It", [{"name": "Dim", "descripton": "dim it"}])


@given(SIDES, SIDES, st.sampled_from(USUAL_SHAPES))
def test_a_crop_has_the_shape_and_keeps_four_fifths(width, height, shape):
    centre = cropped(Image.new("RGB", (width, height)), [shape], 1024)
    kept = min(width / height * shape[1] / shape[0], height / width * shape[0] / shape[1])
    if centre is None:
        assert kept < 0.8 + 1e-9
    else:
        assert kept > 0.8 - 1e-9
        assert centre.width == width or centre.height == height
        assert crop_loss(centre.size, shape) <= 0.5 / min(centre.size) + 1e-9


def test_the_centre_is_kept_and_a_loss_of_exactly_a_fifth_is_allowed():
    picture = photo(1, (100, 80))
    assert cropped(picture, [(1, 1)], 1024).tobytes() == picture.crop((10, 0, 90, 80)).tobytes()
    assert cropped(photo(1, (101, 80)), [(1, 1)], 1024) is None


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


def test_a_smaller_copy_is_a_duplicate_and_another_colour_is_not():
    grey = photo(1).convert("L")
    red, blue = (ImageOps.colorize(grey, colour, "white") for colour in ("red", "blue"))
    seen = SeenPictures()
    assert [seen.twin_or_add(str(seed), likeness_of(photo(seed))) for seed in range(2, 100)] == [None] * 98
    assert [seen.twin_or_add(name, likeness_of(one)) for name, one in (("red", red), ("blue", blue))] == [None, None]
    assert seen.twin_or_add("small", likeness_of(red.resize((48, 36)))) == "red"


@pytest.mark.parametrize(
    "answers",
    [
        {},
        {"is_changed": "maybe", "recaption": "Add a hat."},
        {"is_changed": True, "recaption": "The first picture is an original."},
        {"is_changed": 1, "recaption": "Add a hat."},
        {"is_changed": [True], "recaption": "Add a hat."},
        *({"is_changed": True, "recaption": bad} for bad in (None, " ", "N/A", "...", ["Add."], "a\0", "long " * 300)),
    ],
)
def test_a_bad_reply_is_a_failure(answers):
    assert isinstance(read_verification(answers), Failed)


def test_the_word_false_is_no_edit():
    verification = read_verification({"is_changed": "False", "recaption": "Add a hat."})
    assert verification.is_changed is False
    assert verification.recaption == ""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("Add a hat.", "Remove the hat."),
        ("remove the bike", "add a bike"),
        ("Change the scooter into a skateboard.", "Change the skateboard into a scooter."),
        ("Move it left.", "Move it right."),
        ("Redraw the leftovers.", None),
    ],
)
def test_a_wrong_instruction_has_another_action_or_attribute(right, wrong):
    assert misdescribe(right, random.Random(0)) == wrong
