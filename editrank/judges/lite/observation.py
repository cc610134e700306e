"""Collects the measures of one edit into its features: the row of numbers that the head reads."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from editrank.judges.lite.encoders import EncodedImage, Encoders
from editrank.judges.lite.geometry import align, warped
from editrank.judges.lite.instruction_measures import (
    EncodedIntent,
    Vocabulary,
    intent_measures,
    match_measures,
    target_measures,
    text_measures,
)
from editrank.judges.lite.picture_measures import Measures, change_map, focus_of, log, patch_measures, pixel_measures


def edit_features(
    encoders: Encoders,
    vocabulary: Vocabulary,
    source: EncodedImage,
    output: EncodedImage,
    steps: Sequence[EncodedIntent],
) -> Tensor:
    """Return every measure in a fixed order, and then three vectors.

    A measure that depends on the instruction is the mean over its steps.
    """
    affine = align(source.pixels, output.pixels)
    aligned = warped(output.pixels, affine)

    # Find the main change, and what that region shows in each picture.
    change = change_map(source.patches, output.patches, source.pixels, aligned)
    focus = focus_of(change)
    region_before = encoders.region(source.tokens, focus)
    region_after = encoders.region(output.tokens, focus)

    of_pictures = _in_a_row(
        _framing_measures(affine, source.aspect, output.aspect),
        pixel_measures(source.pixels, output.pixels, aligned, focus),
        patch_measures(source.patches, output.patches, change),
    )

    of_steps = []
    for step in steps:
        groups = [
            intent_measures(step, vocabulary),
            text_measures(source.meaning, output.meaning, step, vocabulary),
            text_measures(region_before, region_after, step, vocabulary),
            target_measures(source, output, aligned, change, step, vocabulary),
        ]
        if encoders.version > 1:
            groups.append(match_measures(source, output, (region_before, region_after), focus, step, vocabulary))
        of_steps.append(_in_a_row(*groups))

    meaning_change = output.meaning - source.meaning
    weights = focus.flatten() + 1e-3
    mean_changed_patch = weights @ output.patches[1:] / weights.sum()
    return torch.cat([of_pictures, torch.stack(of_steps).mean(dim=0), meaning_change, region_after, mean_changed_patch])


def _in_a_row(*groups: Measures) -> Tensor:
    return torch.tensor([value for group in groups for value in group.values()])


def _framing_measures(affine: Tensor, source_aspect: float, output_aspect: float) -> Measures:
    """Measure how far the output is zoomed, shifted and reshaped against the source."""
    return {
        "zoom": log((affine[:, :2] - torch.eye(2)).norm(), 0.01),
        "shift": log(affine[:, 2].norm(), 0.01),
        "aspect": log(abs(math.log(source_aspect / output_aspect)), 0.05),
    }
