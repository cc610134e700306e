from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from editrank.pipeline.pictures import USUAL_SHAPES, SeenPictures, crop_loss, cropped, likeness_of
from tests.support.scripted_pipeline import photo

SIDES = st.integers(20, 300)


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


def test_a_smaller_copy_is_a_duplicate_and_another_colour_is_not():
    grey = photo(1).convert("L")
    red, blue = (ImageOps.colorize(grey, colour, "white") for colour in ("red", "blue"))
    seen = SeenPictures()
    assert [seen.twin_or_add(str(seed), likeness_of(photo(seed))) for seed in range(2, 100)] == [None] * 98
    assert [seen.twin_or_add(name, likeness_of(one)) for name, one in (("red", red), ("blue", blue))] == [None, None]
    assert seen.twin_or_add("small", likeness_of(red.resize((48, 36)))) == "red"
