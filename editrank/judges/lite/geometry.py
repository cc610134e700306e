"""Brings two pictures to one size and one framing, whatever size they were saved at.

A "plane" is one square channel, (side, side). "Planes" are a stack of them, (channels, side, side).
"""

from functools import cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

#: Everything is measured at this size or below, so that an upload's own resolution plays no part.
SIDE = 224
#: Cut from every edge. Stamps, letterbox lines and resampling fringes sit there, and say nothing of an edit.
MARGIN = 0.025
#: The size at which colour is kept.
COLOUR_SIDE = 112
#: The brightness that JPEG keeps at full size, as (3, 1, 1) weights of red, green and blue.
_LUMA_WEIGHTS = torch.tensor([0.299, 0.587, 0.114])[:, None, None]


def working_copy(picture: Image.Image) -> Tensor:
    """Cut off the margin, and stretch the rest to a square. Returns (3, SIDE, SIDE), from 0 to 1."""
    width, height = picture.size
    box = (width * MARGIN, height * MARGIN, width * (1 - MARGIN), height * (1 - MARGIN))
    return square_copy(picture, box)


def square_copy(picture: Image.Image, box: tuple[float, float, float, float] | None = None) -> Tensor:
    """Stretch the picture, or a box of it, to a square. Returns (3, SIDE, SIDE), from 0 to 1."""
    square = picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box)
    return torch.from_numpy(np.array(square)).permute(2, 0, 1).contiguous() / 255


def with_coarse_colour(pixels: Tensor) -> Tensor:
    """Keep the fine detail of a picture's brightness alone. JPEG and video codecs discard that of its colour."""
    luma = (pixels * _LUMA_WEIGHTS).sum(dim=0)
    coarse_colour = resized(resized(pixels - luma, COLOUR_SIDE), SIDE)
    return (luma + coarse_colour).clamp(0, 1)


def resized(planes: Tensor, side: int) -> Tensor:
    """Resample the planes to (channels, side, side)."""
    return functional.interpolate(planes[None], (side, side), mode="bilinear", antialias=True)[0]


def pooled(plane: Tensor, side: int) -> Tensor:
    """Average the plane down to (side, side)."""
    return functional.adaptive_avg_pool2d(plane[None], side)[0]


def warped(planes: Tensor, affine: Tensor) -> Tensor:
    """Move the planes by a (2, 3) affine map, such as `align` gives. Missing pixels repeat the border."""
    side = planes.shape[-1]
    grid = functional.affine_grid(affine[None], [1, 1, side, side], align_corners=False)
    return functional.grid_sample(planes[None], grid, padding_mode="border", align_corners=False)[0]


def align(source: Tensor, output: Tensor) -> Tensor:
    """Find the small zoom and shift that lay the output over the source, as a (2, 3) affine map.

    The method is robust Gauss-Newton from coarse to fine. Each axis has its own zoom, and there is no rotation.
    """
    affine = torch.eye(2, 3)
    for side in (28, 56, 112):
        fixed = local_contrast(resized(source, side).mean(dim=0))
        moving = local_contrast(resized(output, side).mean(dim=0))
        for _ in range(4):
            moved = warped(moving[None], affine)[0]
            # These four cells hold the zoom and shift along x, and then the zoom and shift along y.
            affine[[0, 0, 1, 1], [0, 2, 1, 2]] += _gauss_newton_step(fixed, moved)
    return affine


def _gauss_newton_step(fixed: Tensor, moved: Tensor) -> Tensor:
    """Return the change of the four parameters that brings the plane `moved` closer to the plane `fixed`."""
    side = len(fixed)
    coordinates = (torch.arange(side) + 0.5) * 2 / side - 1  # the pixels' centres, from -1 to 1

    slope_y, slope_x = (slope * side / 2 for slope in torch.gradient((moved + fixed) / 2))
    derivatives = [slope_x * coordinates, slope_x, slope_y * coordinates[:, None], slope_y]
    jacobian = torch.stack(derivatives).flatten(1)  # (4, pixels)

    # Pixels with a large error count for little, so that the edit itself does not pull the alignment.
    error = (fixed - moved).flatten()
    weighted = jacobian / (1 + (error / 0.4) ** 2) ** 2

    damping = torch.eye(4) * side**2 * 0.5
    step: Tensor = torch.linalg.solve(weighted @ jacobian.T + damping, weighted @ error)
    return step


def local_contrast(grey: Tensor) -> Tensor:
    """Keep only the local contrast, so that a change of light does not look like a move."""
    detail = grey - blurred(grey, 7)
    return detail / (blurred(detail**2, 7).sqrt() + 0.02)


def blurred(plane: Tensor, width: int) -> Tensor:
    """Apply a box blur, as two products with a banded matrix, which is many times quicker than pooling."""
    band = _band(len(plane), width)
    return band @ plane @ band.T


@cache
def _band(side: int, width: int) -> Tensor:
    """Return the (side, side) matrix whose every row averages the `width` places around its own."""
    distance = (torch.arange(side)[:, None] - torch.arange(side)).abs()
    is_near = (distance <= width // 2).float()
    return is_near / is_near.sum(dim=1, keepdim=True)
