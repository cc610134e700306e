import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.backends.vlm.sizing import Blocks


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
