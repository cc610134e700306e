import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.judges.prompts.visuals import Blocks
from editrank.judges.vlm import QWEN_FRAMES


@pytest.mark.parametrize(
    ("size", "seen"),
    [((1920, 1280), (1920, 1280)), ((1000, 750), (992, 736)), ((8000, 5000), (5152, 3232)), ((20, 30), (64, 96))],
)
def test_sizes_are_those_of_the_authors_serving_stack(size, seen):
    assert Blocks(32, 4, 16384).size(*size) == seen


@given(st.integers(1, 60000), st.integers(1, 60000), st.integers(4, 16384))
def test_any_picture_becomes_whole_blocks_within_the_budget(width, height, most):
    across, down = (side / 32 for side in Blocks(32, 4, most).size(width, height))
    assert across.is_integer()
    assert down.is_integer()
    assert 1 <= across * down <= most


def test_blocks_of_28_round_as_qwen_vl_utils_does():
    assert Blocks(28, 64, 1280).size(1500, 1200) == (1120, 868)


@given(st.integers(64, 4096), st.integers(64, 2304), st.integers(1, 120))
def test_a_clip_is_sized_as_qwens_video_processor_sizes_it_after_each_frame_was(width, height, pairs):
    from transformers.models.qwen3_vl.video_processing_qwen3_vl import smart_resize

    across, down = QWEN_FRAMES.size(width, height)
    expected = smart_resize(2 * pairs, down, across, factor=32, min_pixels=4096, max_pixels=25_165_824)
    assert QWEN_FRAMES.frame_size(width, height, 2 * pairs) == expected[::-1]


def test_only_a_long_clip_gets_smaller_frames():
    assert [QWEN_FRAMES.frame_size(1280, 720, frames) for frames in (10, 120)] == [(1152, 640), (608, 320)]
