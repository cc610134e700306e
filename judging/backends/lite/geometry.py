"""Bringing two pictures to one size and one frame, whatever size they were saved at."""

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


def working_copy(picture: Image.Image) -> Tensor:
    """(3, SIDE, SIDE), from 0 to 1."""
    width, height = picture.size
    box = (width * MARGIN, height * MARGIN, width * (1 - MARGIN), height * (1 - MARGIN))
    square = picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box)
    return torch.from_numpy(np.array(square)).permute(2, 0, 1).contiguous() / 255


def resized(planes: Tensor, side: int) -> Tensor:
    return functional.interpolate(planes[None], (side, side), mode="bilinear", antialias=True)[0]


def pooled(plane: Tensor, side: int) -> Tensor:
    return functional.adaptive_avg_pool2d(plane[None], side)[0]


def warped(planes: Tensor, affine: Tensor) -> Tensor:
    side = planes.shape[-1]
    grid = functional.affine_grid(affine[None], [1, 1, side, side], align_corners=False)
    return functional.grid_sample(planes[None], grid, padding_mode="border", align_corners=False)[0]


def align(source: Tensor, output: Tensor) -> Tensor:
    """The small zoom and shift that lay the output over the source, by robust Gauss-Newton from coarse to fine."""
    affine = torch.eye(2, 3)
    for side in (28, 56, 112):
        wanted, moving = (_contrast(resized(planes, side).mean(dim=0)) for planes in (source, output))
        axis = (torch.arange(side) + 0.5) * 2 / side - 1
        for _ in range(4):
            moved = warped(moving[None], affine)[0]
            down, across = (slope * side / 2 for slope in torch.gradient((moved + wanted) / 2))
            slopes = torch.stack([across * axis, across, down * axis[:, None], down]).flatten(1)
            error = (wanted - moved).flatten()
            weighted = slopes / (1 + (error / 0.4) ** 2) ** 2
            damping = torch.eye(4) * side**2 * 0.5
            affine[[0, 0, 1, 1], [0, 2, 1, 2]] += torch.linalg.solve(weighted @ slopes.T + damping, weighted @ error)
    return affine


def _contrast(grey: Tensor) -> Tensor:
    """Local contrast alone, so that a change of light does not look like a move."""
    detail = grey - blurred(grey, 7)
    return detail / (blurred(detail**2, 7).sqrt() + 0.02)


def blurred(plane: Tensor, width: int) -> Tensor:
    """A box blur, as two products with a banded matrix, which is many times quicker than pooling."""
    band = _band(len(plane), width)
    return band @ plane @ band.T


@cache
def _band(side: int, width: int) -> Tensor:
    near = ((torch.arange(side)[:, None] - torch.arange(side)).abs() <= width // 2).float()
    return near / near.sum(dim=1, keepdim=True)
