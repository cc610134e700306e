"""Measures what was kept, lost, gained and moved, by matching DINOv2's patches between the two pictures.

`before` and `after` are the `EncodedImage.patches` of the source and of the output: the whole picture's vector, and
then the 256 patches' vectors. A map has a value for each patch, and is flat, (256,), unless it says otherwise.
"""

import torch
from torch import Tensor

from editrank.judges.lite.geometry import pooled
from editrank.judges.lite.pixel_measures import Measures, log, spread, weighted

#: DINOv2 cuts a picture into this many patches along each side.
GRID = 16
#: Each patch's row and column, (256, 2), and the distance between any two patches, (256, 256).
_PLACES = torch.cartesian_prod(torch.arange(GRID), torch.arange(GRID)).float()
_DISTANCE = torch.cdist(_PLACES, _PLACES)


def change_map(before: Tensor, after: Tensor, source: Tensor, aligned: Tensor) -> Tensor:
    """Return how much each patch has changed, as (16, 16). `source` and `aligned` are the pictures' pixels.

    Attention spreads an edit to far patches, so a patch's vector counts only as far as its pixels changed too.
    """
    pixel_change = pooled((source - aligned).abs().mean(dim=0), GRID)
    vector_change = _nearby_change(before[1:] @ after[1:].T).view(GRID, GRID)
    return vector_change * torch.tanh(pixel_change / 0.08) + 0.5 * pixel_change


def focus_of(change: Tensor) -> Tensor:
    """Return a soft mask of the main change: 0 below 30% of the largest change, and rising to 1 at 60% of it."""
    relative_change = change / (change.max() + 0.02)
    return ((relative_change - 0.3) / 0.3).clamp(0, 1)


def subject_of(patches: Tensor) -> Tensor:
    """Return a map that sums to 1, and is high on the patches that the picture as a whole is about."""
    likeness_to_whole = patches[1:] @ patches[0]
    return (likeness_to_whole * 8).softmax(dim=0)


def patch_measures(before: Tensor, after: Tensor, change: Tensor) -> Measures:
    """Sum up each kind of difference over the whole picture and over its regions. `change` is the `change_map`."""
    source_patches = before[1:]
    output_patches = after[1:]
    maps = _patch_differences(source_patches, output_patches)

    # Each region is a map of weights.
    inside = focus_of(change).flatten()
    outside = 1.01 - inside
    subject = subject_of(before)
    border = ((_PLACES - 7.5).abs().amax(dim=1) > 6).float()  # the two outermost rings of patches
    backdrop = torch.sigmoid((subject.median().log() - subject.log()) * 8)  # the half that is least the subject

    measures = spread("change", change, 0.02)
    measures |= spread("near", maps["near"], 0.03)
    measures |= spread("lost", maps["lost"], 0.03)

    for name, values in maps.items():
        for region, weights in (("in", inside), ("out", outside), ("subject", subject)):
            measures[f"{name}_{region}"] = log(weighted(values, weights), 0.03)

    for name, values in (("change", change.flatten()), ("lost", maps["lost"])):
        for region, weights in (("border", border), ("backdrop", backdrop)):
            measures[f"{name}_{region}"] = log(weighted(values, weights), 0.02)

    # The share of the patches that changed by more than each level.
    for level in (0.05, 0.15, 0.35):
        measures[f"over_{level}"] = float(torch.sigmoid((change - level) / (level / 4)).mean())

    centre_of_change = inside @ _PLACES / (inside.sum() + 1e-6)
    blend_before = _blends_in(source_patches, inside, outside)
    blend_after = _blends_in(output_patches, inside, outside)
    return measures | {
        # How far the whole picture's vector has moved.
        "whole": log(1 - before[0] @ after[0], 0.03),
        # The size of the main change, how far it is spread around its centre, and its strength.
        "area": log(inside.mean(), 0.01),
        "scatter": float(weighted((centre_of_change - _PLACES).norm(dim=1), inside)),
        "peak": log(change.max(), 0.02),
        # High where the changed patches have left their place, but are still somewhere in the output.
        "moved": float(weighted(maps["same"] - maps["lost"], inside)),
        "blend_before": float(blend_before),
        "blend_after": float(blend_after),
        "blend_gain": float(blend_after - blend_before),
    }


def _patch_differences(source_patches: Tensor, output_patches: Tensor) -> dict[str, Tensor]:
    """Return a map for each way in which the patches can differ. All are near 0 for an untouched picture."""
    similarity = source_patches @ output_patches.T  # (source patches, output patches)
    within_source = source_patches @ source_patches.T
    within_output = output_patches @ output_patches.T

    return {
        # How unlike a patch is to the patch at the same place, and to the best match next to it.
        "same": 1 - similarity.diagonal(),
        "near": _nearby_change(similarity),
        # Source patches with no match anywhere in the output, and output patches with none in the source.
        "lost": 1 - similarity.amax(dim=1),
        "gained": 1 - similarity.amax(dim=0),
        # How far away a patch's match is. A plain area matches far patches within the source too, so that is taken off.
        "travel": _distance_to_match(similarity) - _distance_to_match(within_source),
        # How much a patch's likeness to the rest of its own picture has changed.
        "layout": (within_source - within_output).abs().mean(dim=1),
    }


def _nearby_change(similarity: Tensor) -> Tensor:
    """Let each patch find its match up to one step away, so that a slight shift is no change."""
    nearby = similarity.masked_fill(_DISTANCE > 1.5, -1)
    return 1 - (nearby.amax(dim=0) + nearby.amax(dim=1)) / 2


def _distance_to_match(similarity: Tensor) -> Tensor:
    """Return the mean distance from each patch to its best matches, as a share of the picture's side."""
    matches = (similarity * 50).softmax(dim=1)
    return (matches * _DISTANCE).sum(dim=1) / GRID


def _blends_in(patches: Tensor, inside: Tensor, outside: Tensor) -> Tensor:
    """Near 1 where the changed patches look like the rest of their picture: an empty place rather than a thing."""
    best_match_outside = (patches @ patches.T * outside).amax(dim=1)
    return weighted(best_match_outside, inside)
