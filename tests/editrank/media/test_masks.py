import io
import json

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageFilter

from editrank.cases.masks import mask_in_cell
from editrank.media import masks
from editrank.media.decode import UnreadableError, decode
from editrank.media.masks import Shape, read_mask
from tests.support.files import encoded, noise
from tests.support.masks import AREA, CLEAR, SIZE, painted, turned

SOURCE = Shape.of(noise(size=SIZE))
WHITE_ON_BLACK = painted("L", 255, 0)
SOFT = WHITE_ON_BLACK.filter(ImageFilter.GaussianBlur(1))


def read(mask, source=SOURCE):
    """The area as a judge gets it, whether the file was kept, and the notices."""
    content = encoded(mask) if isinstance(mask, Image.Image) else mask
    reading = read_mask(content, source)
    levels = np.asarray(decode(io.BytesIO(reading.converted or content)).convert("L"))
    return levels >= 128, reading.converted is None, reading.notices


def with_palette(labels, *colours):
    labels = labels.copy()
    labels.putpalette([level for colour in colours for level in colour])
    return labels


def with_patch(picture, colour, box=(60, 30, 80, 50)):
    picture = picture.copy()
    picture.paste(colour, box)
    return picture


def with_alpha(picture, alpha):
    picture = picture.convert("RGBA")
    picture.putalpha(alpha)
    return picture


def cases(**named):
    return [pytest.param(value, id=name) for name, value in named.items()]


@pytest.mark.parametrize(
    "mask",
    cases(
        grey=WHITE_ON_BLACK,
        one_bit=WHITE_ON_BLACK.convert("1"),
        rgb=WHITE_ON_BLACK.convert("RGB"),
        opaque_alpha=with_alpha(WHITE_ON_BLACK, 255),
        palette=with_palette(painted("P", 0, 1), (255, 255, 255), (0, 0, 0)),
        sixteen_bits=painted("I;16", 65535, 0),
        video_levels=painted("L", 235, 16),
        soft=SOFT,
        jpeg=encoded(WHITE_ON_BLACK.convert("RGB"), "JPEG", quality=30),
        webp=encoded(WHITE_ON_BLACK, "WEBP", quality=50),
        turned_by_its_own_tag=turned(WHITE_ON_BLACK),
    ),
)
def test_white_on_black_keeps_its_bytes(mask):
    area, is_kept, notices = read(mask)
    assert np.sum(area != AREA) <= 4  # Softening rounds the corners.
    assert is_kept
    assert notices == ()


@pytest.mark.parametrize(
    "mask",
    cases(
        zero_and_one=painted("L", 1, 0),
        zero_and_one_in_rgb=painted("RGB", (1, 1, 1), 0),
        one_label=painted("L", 17, 0),
        half_grey=painted("L", 128, 0),
        sixteen_bits_of_one=painted("I;16", 1, 0),
        sixteen_bits_of_255=painted("I;16", 255, 0),
        red=painted("RGB", "red", "black"),
        blue_jpeg=encoded(painted("RGB", "blue", "black"), "JPEG", quality=90),
        dark_palette=with_palette(painted("P", 1, 0), (0, 0, 0), (128, 0, 0)),
        hole_in_a_photograph=with_alpha(noise(size=SIZE), painted("L", 0, 255)),
        hole_in_black=painted("RGBA", CLEAR, "black"),
    ),
)
def test_a_plain_mask_in_another_form_is_converted(mask):
    area, is_kept, notices = read(mask)
    assert np.sum(area != AREA) <= 4
    assert not is_kept
    assert notices == ()


@pytest.mark.parametrize(
    ("mask", "notice"),
    [
        (painted("RGBA", "white", CLEAR), masks.PAINT_IS_AREA),
        (painted("LA", (255, 255), (0, 0)), masks.PAINT_IS_AREA),
        (painted("RGBA", (255, 0, 0, 90), CLEAR), masks.PAINT_IS_AREA),
        (encoded(with_palette(painted("P", 1, 0), (0, 0, 0), (0, 255, 0)), transparency=0), masks.PAINT_IS_AREA),
        (painted("RGBA", CLEAR, "white"), masks.HOLE_IS_AREA),
        (painted("RGBA", CLEAR, "red"), masks.HOLE_IS_AREA),
    ],
    ids=["white", "grey_alpha", "translucent", "palette", "hole_in_white", "hole_in_red"],
)
def test_the_owner_is_told_how_paint_beside_transparency_was_read(mask, notice):
    area, _, notices = read(mask)
    assert np.array_equal(area, AREA)
    assert notices == (notice,)


def test_the_owner_is_told_that_everything_around_a_cut_out_may_change():
    area, _, notices = read(with_alpha(noise(size=SIZE), WHITE_ON_BLACK))
    assert np.array_equal(area, ~AREA)
    assert notices == (masks.HOLE_IS_AREA,)


def test_the_owner_is_told_of_black_on_white():
    area, _, notices = read(painted("L", 0, 255))
    assert np.array_equal(area, ~AREA)
    assert notices == (masks.WHITE_RIM,)


def test_the_owner_is_told_of_wide_grey_parts():
    _, is_kept, notices = read(WHITE_ON_BLACK.filter(ImageFilter.GaussianBlur(6)))
    assert is_kept
    assert notices == (masks.WIDELY_GREY,)


def test_a_hole_is_stored_with_the_bytes_that_earlier_imports_gave_it():
    holed = with_alpha(noise(size=SIZE), painted("L", 0, 255))
    for options in ({}, {"icc_profile": b"a profile"}):
        assert read_mask(encoded(holed, **options), SOURCE).converted == encoded(WHITE_ON_BLACK, **options)


@pytest.mark.parametrize(
    ("mask", "notice"),
    [
        (Image.new("L", SIZE), masks.EMPTY),
        (Image.new("RGBA", SIZE, "black"), masks.EMPTY),
        (b"[]", masks.EMPTY),
        (Image.new("L", SIZE, 255), masks.WHOLE),
        (Image.new("L", SIZE, 1), masks.WHOLE),
        (Image.new("RGBA", SIZE, CLEAR), masks.WHOLE),
        (b"[0, 6144]", masks.WHOLE),
    ],
)
def test_a_mask_of_nothing_or_of_everything_is_named(mask, notice):
    area, _, notices = read(mask)
    assert np.all(area == (notice == masks.WHOLE))
    assert notices == (notice,)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (with_patch(painted("L", 1, 0), 2), "3 levels from 0 to 2, as a label map"),
        (with_patch(WHITE_ON_BLACK, 128), "3 levels"),
        (with_patch(WHITE_ON_BLACK, 1), "3 levels"),
        (painted("L", 2, 1), "2 levels from 1 to 2"),
        (noise(size=SIZE).convert("L"), "photograph"),
        (noise(size=SIZE), "several colours"),
        (with_alpha(noise(size=SIZE), 255), "several colours"),
        (with_patch(painted("RGB", "red", "black"), "blue", (60, 30, 63, 33)), "several colours"),
        (painted("RGB", "red", "white"), "several colours"),
        (painted("RGBA", "black", CLEAR), "either its painted or its transparent"),
        (with_patch(Image.new("RGBA", SIZE), "white", (0, 0, 48, 64)), "either its painted"),
        (with_patch(WHITE_ON_BLACK.convert("RGBA"), CLEAR), "either its painted"),
        (with_alpha(WHITE_ON_BLACK, 0), "hides a black and white picture"),
        (with_alpha(WHITE_ON_BLACK, 100), "translucent all over"),
        (encoded(painted("F", 1, 0), "TIFF"), "32-bit"),
        (WHITE_ON_BLACK.resize((64, 64)), "has 64 x 64 pixels, and its source has 96 x 64. "),
        (b'{"size": [64, 96], "counts": "PP3"}', "COCO's run-length encoding"),
        (b"[[8, 8, 40, 8, 40, 40]]", "polygons"),
        (b"[8, 8, 32, 32]", "boxes"),
        (b"[800.5, 8]", "no run lengths"),
        (b"[800, 8, 900]", "no run lengths"),
        (b"[800, 32, 810, 32]", "starts at 810, before"),
        (b"[0, 262144]", "ends at 262144, beyond its source's 96 x 64"),
        (b"[" * 10_000, "no run lengths"),
        (b"[" + b"[]," * 2_000_000, "over the limit of 5 MB"),
        (b"words", "is not a PNG"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_mask_of_uncertain_meaning_is_refused(mask, message):
    with pytest.raises(UnreadableError, match=message):
        read(mask)


@pytest.mark.parametrize("size", [(48, 32), (960, 640), (968, 640), (50, 33)])
def test_a_mask_may_have_its_sources_proportions_at_another_size(size):
    _, is_kept, notices = read(WHITE_ON_BLACK.resize(size, Image.Resampling.BILINEAR))
    assert is_kept
    assert notices == ()


def test_a_mask_lies_on_the_upright_source():
    source = Shape.of_file(io.BytesIO(turned(noise(size=SIZE))))
    assert read(WHITE_ON_BLACK, source)[2] == ()
    with pytest.raises(UnreadableError, match="has 64 x 96 pixels, and its source has 96 x 64 once its EXIF"):
        read(WHITE_ON_BLACK.transpose(Image.Transpose.ROTATE_90), source)


def test_the_owner_is_told_where_the_proportions_cannot_show_a_rotation():
    square = WHITE_ON_BLACK.resize((64, 64), Image.Resampling.NEAREST)
    source = Shape.of_file(io.BytesIO(turned(noise(size=(64, 64)))))
    assert read(square, source)[2] == (masks.UPRIGHT,)
    assert read(turned(square), source)[2] == ()


@pytest.mark.parametrize("cell", [[776, 32], "[776, 32]", "776 32", "776;32", "[776  32]", "(776,\n32)"])
def test_run_lengths_may_be_written_in_a_cell_in_any_usual_way(cell):
    assert mask_in_cell(cell, "line 2").open().read() == b"[776, 32]"


@pytest.mark.parametrize("cell", [None, "the red car", "2 cats", "[the hat]", ["hat", "coat"], 7])
def test_words_in_a_cell_are_no_mask(cell):
    assert mask_in_cell(cell, "line 2") is None


@given(arrays(bool, st.tuples(st.integers(3, 12), st.integers(3, 12))))
def test_run_lengths_give_their_area_back(area):
    edges = np.flatnonzero(np.diff(area.ravel(), prepend=False, append=False))
    numbers = np.column_stack([edges[::2], edges[1::2] - edges[::2]]).ravel().tolist()
    assume(len(numbers) <= 2 or max(numbers) > max(area.shape))

    source = Shape.of(Image.fromarray(area))
    assert np.array_equal(read(json.dumps(numbers).encode(), source)[0], area)


@given(arrays(bool, (6, 9)), st.integers(1, 255))
def test_a_mask_that_was_read_once_stays_as_it_is(area, level):
    content = encoded(Image.fromarray(area.astype(np.uint8) * level))
    once = read_mask(content, SOURCE).converted or content

    read_area, is_kept, _ = read(once)
    assert np.array_equal(read_area, area)
    assert is_kept
