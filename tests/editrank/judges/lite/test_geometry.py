import pytest
import torch
from PIL import Image
from skimage import data

from editrank.judges.lite import geometry


def test_a_small_zoom_and_shift_is_found():
    source = geometry.working_copy(Image.fromarray(data.astronaut()))
    moved = geometry.warped(source, torch.tensor([[0.96, 0, 0.03], [0, 0.96, -0.02]]))
    found = geometry.align(source, moved).flatten().tolist()
    assert found == pytest.approx([1 / 0.96, 0, -0.03 / 0.96, 0, 1 / 0.96, 0.02 / 0.96], abs=0.004)
