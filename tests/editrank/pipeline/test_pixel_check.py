import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageFont

from editrank.pipeline.pixel_check import pixel_fault
from tests.support.files import shared
from tests.support.subtle_edits import COPIES, EDITS, compressed


@pytest.fixture(scope="module")
def cat():
    return Image.fromarray(skimage.data.chelsea())


@pytest.mark.parametrize("name", COPIES)
def test_a_resized_or_compressed_copy_is_rejected(cat, name):
    assert pixel_fault(*COPIES[name](cat)) == "copy"


@pytest.mark.parametrize("name", EDITS)
def test_a_subtle_edit_passes(cat, name):
    assert pixel_fault(*EDITS[name](cat)) == ""


def door(number, side):
    picture = Image.new("RGB", (side, side), "darkgrey")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((380, 260, 644, 360), "white")
    draw.text((410, 285), f"ROOM {number}", "black", ImageFont.load_default(48))
    return picture


@pytest.mark.parametrize("side", [1024, 2048])
def test_a_changed_door_number_passes_in_a_picture_of_any_size(side):
    assert pixel_fault(door(26, side), compressed(door(38, side))) == ""


def test_a_small_mark_on_white_is_not_blank(cat):
    white = Image.new("RGB", (1024, 1024), "white")
    assert pixel_fault(cat, white) == "blank"
    white.putpixel((500, 500), (0, 0, 0))
    assert pixel_fault(cat, white) == ""


@pytest.mark.parametrize("size", [(1, 1), (1, 40), (40, 3)])
def test_a_tiny_picture_is_a_copy_of_itself(cat, size):
    assert pixel_fault(cat.resize(size), cat.resize(size)) == "copy"


@pytest.mark.slow
def test_the_pixel_check_rejects_copies_and_passes_magicbrushs_edits():
    folder = shared("data/magicbrush")
    passed_edits = []
    rejected_copies = []
    for path in sorted(folder.glob("outputs/*/images/*/*")):
        source = Image.open(folder / "source" / f"{path.stem}.jpg").convert("RGB")
        passed_edits.append(not pixel_fault(source, Image.open(path).convert("RGB")))
        rejected_copies += [pixel_fault(source, copy) == "copy" for copy in copies_of(source)]

    assert len(passed_edits) > 300
    assert all(passed_edits)
    assert sum(rejected_copies) >= 0.98 * len(rejected_copies)


def copies_of(source):
    names = ("JPEG, quality 75", "WebP, quality 75", "twice the size", "half the size, as JPEG")
    return [COPIES[name](source)[1] for name in names]
