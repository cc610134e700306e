import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.judges.lite.exact_requests import EXACT_KINDS, ExactEdit, Turn, read_exact_edits
from editrank.training import exact_edits

MIRROR = Turn(True, 0)
FLIP = Turn(True, 180)


def turn(*turns):
    return ExactEdit("turn", turns=turns)


@pytest.mark.parametrize("kind", EXACT_KINDS)
def test_every_wording_of_training_is_read_as_its_edit(kind):
    rng = random.Random(0)
    for _ in range(60):
        edit = exact_edits.random_edit(kind, rng)
        assert read_exact_edits(exact_edits.wording(edit, rng)) == [edit]


@pytest.mark.parametrize(
    ("instruction", "edit"),
    [
        ("Could you mirror this image, please?", turn(MIRROR)),
        ("Flip the picture left-to-right. Keep everything else.", turn(MIRROR)),
        ("Flip the photo so that left and right are swapped", turn(MIRROR)),
        ("Swap left and right", turn(MIRROR)),
        ("Create a mirrored version of the scene", turn(MIRROR)),
        ("Flip it", turn(MIRROR, FLIP)),
        ("Flip the image upside down", turn(Turn(False, 180), FLIP)),
        ("Rotate the image by 90 degrees, anti-clockwise", turn(Turn(False, 90))),
        ("Rotate the video 270° clockwise", turn(Turn(False, -270))),
        ("Turn the picture on its side", turn(Turn(False, 90), Turn(False, -90))),
        ("Zoom in 2x", ExactEdit("zoom in")),
        ("Crop to the upper left quarter", ExactEdit("zoom in", across=-1, down=-1)),
        ("Zoom in on the dog on the left", ExactEdit("zoom in")),
        ("Zoom out to show more of the garden", ExactEdit("zoom out")),
        ("Brighten this dark photo a bit", ExactEdit("brighter", -1)),
        ("Make it less bright", ExactEdit("darker")),
        ("Decrease the image's brightness by 50%", ExactEdit("darker")),
        ("Darken the image, as if the sun had set", ExactEdit("darker")),
        ("Make the image black-and-white", ExactEdit("grey")),
        ("Desaturate the picture completely", ExactEdit("grey")),
        ("Give it a warm, reddish tint", ExactEdit("tint", colour="red")),
        ("Add a 10px black border around the edges", ExactEdit("border", colour="black")),
        ("Write hello in the top-right corner", ExactEdit("write", across=1, down=-1, words="hello")),
        ("Add the word SALE in big red letters", ExactEdit("write", colour="red", words="sale")),
        ('Write "Stop, and look" on the red door', ExactEdit("write", words="stop, and look")),
        ("Add a caption that says 'Left behind' at the bottom", ExactEdit("write", down=1, words="left behind")),
        ("将图片水平翻转", turn(MIRROR)),
        ("把照片顺时针旋转90度。", turn(Turn(False, -90))),
        ("降低图像的亮度", ExactEdit("darker")),
        ("将整张图片转换为黑白风格。", ExactEdit("grey")),
        ("在图片底部写上“你好”", ExactEdit("write", down=1, words="你好")),
    ],
)
def test_reads_other_wordings(instruction, edit):
    assert read_exact_edits(instruction) == [edit]


def test_reads_each_of_several_steps():
    edits = read_exact_edits("Mirror the image, then lower the brightness and the contrast.")
    assert [edit.kind for edit in edits] == ["turn", "darker", "less contrast"]


@pytest.mark.parametrize(
    "instruction",
    [
        "Flip the pancake",
        "Rotate the chair by 90 degrees",
        "Add a mirror",
        "Turn on the light",
        "Make the sky darker",
        "Darken the left half",
        "Make it dark blue",
        "Blur the background",
        "Remove the border",
        "Turn this black and white photo into colour",
        "Make it a black and white pencil sketch",
        "Make the image look like a dark fairy tale",
        "Adjust the brightness",
        "Write the answer on the board",
        "Change the text to 'open'",
        "Do not mirror the image",
        "Mirror the image and add a cat",
        "把椅子旋转90度",
    ],
)
def test_leaves_other_instructions_alone(instruction):
    assert read_exact_edits(instruction) == []


WORDS = "rotate flip tint write add the word 'x' quote7 red less zoom in out and , 90 1.2.3 left contrast 旋转"
pieces = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=8).map(" ".join)


@given(pieces | st.text())
def test_any_text_gives_only_edits_that_can_be_measured(instruction):
    for edit in read_exact_edits(instruction):
        assert edit.kind in EXACT_KINDS
        assert bool(edit.turns) == (edit.kind == "turn")
        assert bool(edit.words) == (edit.kind == "write")
        assert edit.colour or edit.kind != "tint"


@pytest.mark.parametrize(
    ("instruction", "kinds"),
    [
        ("This photo is too bright, tone it down", {"darker"}),
        ("The image is too dark. Make it brighter.", {"brighter"}),
        ("Too blurry", {"sharpen"}),
        ("It is too noisy", set()),
        ("Darken it too", {"darker"}),
    ],
)
def test_a_complaint_asks_for_its_opposite(instruction, kinds):
    assert {edit.kind for edit in read_exact_edits(instruction)} == kinds
