"""Measures how an output differs from its source: by its pixels, and by matching DINOv2's patches.

A name that ends in `_in` is a mean inside the main change, and one that ends in `_out` is a mean outside it.
The helpers at the top serve the other modules of measures too.
"""

import torch
from torch import Tensor

from editrank.judges.lite.geometry import SIDE, blurred, pooled, resized

#: Numbers by name. The names are for readers; the head knows only their order.
Measures = dict[str, float]
QUANTILES = (0.1, 0.3, 0.5, 0.75, 0.9, 0.98)


def spread(name: str, values: Tensor, floor: float) -> Measures:
    """Return the QUANTILES of the values, on the same scale as `log`."""
    quantiles = torch.quantile(values.flatten(), torch.tensor(QUANTILES))
    logs = quantiles.clamp(min=0).add(floor).log()
    return {f"{name}_q{quantile}": value for quantile, value in zip(QUANTILES, logs.tolist(), strict=True)}


def weighted(values: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted mean, which is 0 if all of the weights are."""
    return (values * weights).sum() / (weights.sum() + 1e-6)


def log(value: Tensor | float, floor: float) -> float:
    """Return log(value + floor). The floor hides differences as small as those of saving a file again."""
    return float(torch.as_tensor(value).clamp(min=0).add(floor).clamp(min=1e-6).log())


def pixel_measures(source: Tensor, output: Tensor, aligned: Tensor, focus: Tensor) -> Measures:
    """Compare the pixels of two pictures.

    Pictures are (3, 224, 224), and `aligned` is the output laid over the source. `focus` is a coarse map from 0 to 1
    of where the main change is.
    """
    inside = resized(focus[None], SIDE)[0]
    widened_focus = torch.max_pool2d(focus[None], kernel_size=3, stride=1, padding=1)
    outside = 1.01 - resized(widened_focus, SIDE)[0]

    maps = _pixel_differences(source, output, aligned)
    measures = spread("pixel", maps["pixel"], 0.01)
    measures |= spread("unlike", pooled(maps["unlike"], 28), 0.03)
    for name, plane in maps.items():
        for region, weights in (("in", inside), ("out", outside)):
            measures[f"{name}_{region}"] = log(weighted(plane, pooled(weights, len(plane))), 0.01)

    measures |= _appearance_measures(source, output, inside, outside)
    measures |= _seam_measure(source, output, inside)
    return measures


def _pixel_differences(source: Tensor, output: Tensor, aligned: Tensor) -> dict[str, Tensor]:
    """Return a plane for each way in which the pixels can differ. "unlike" is (112, 112), and the rest (56, 56)."""
    small_source = resized(source, 56)
    small_aligned = resized(aligned, 56)
    grey_source = resized(source, 112).mean(dim=0)
    grey_aligned = resized(aligned, 112).mean(dim=0)

    return {
        # The plain difference of colour.
        "pixel": (small_source - small_aligned).abs().mean(dim=0),
        # What is left of it once a change of tone over the whole picture is undone.
        "untoned": (small_source - _matched_tone(small_aligned, small_source)).abs().mean(dim=0),
        # The difference of local structure.
        "unlike": 1 - _local_correlation(grey_source, grey_aligned),
        # The difference of colour without the alignment, so that a zoom or a shift counts too.
        "unaligned": (small_source - resized(output, 56)).abs().mean(dim=0),
    }


def _matched_tone(picture: Tensor, like: Tensor) -> Tensor:
    """Return `picture` after the one affine change of colour that brings it closest to `like`, by ridge regression."""
    colours = torch.cat([picture.flatten(1), torch.ones(1, picture[0].numel())])  # (4, pixels)
    mix: Tensor = torch.linalg.solve(colours @ colours.T + 0.1 * torch.eye(4), colours @ like.flatten(1).T)
    return (mix.T @ colours).view_as(like)


def _local_correlation(first: Tensor, second: Tensor) -> Tensor:
    """Return the structure and contrast terms of SSIM at each pixel of two planes."""
    first_detail = first - blurred(first, 5)
    second_detail = second - blurred(second, 5)
    covariance = blurred(first_detail * second_detail, 5)
    variances = blurred(first_detail * first_detail + second_detail * second_detail, 5)
    return (2 * covariance + 0.0005) / (variances + 0.0005)


def _traits(picture: Tensor) -> dict[str, tuple[Tensor, float]]:
    """Return (224, 224) planes of how a picture looks, each with the floor of its log scale."""
    grey = picture.mean(dim=0)
    lightly_blurred = blurred(grey, 3)
    heavily_blurred = blurred(grey, 9)
    colour = resized(resized(picture, 56), SIDE)

    return {
        "light": (grey, 0.1),
        "chroma": (colour.amax(dim=0) - colour.amin(dim=0), 0.04),
        # Red less blue, raised by 1 so that it is never negative.
        "warmth": (colour[0] - colour[2] + 1, 0),
        "contrast": ((heavily_blurred - grey.mean()).abs(), 0.02),
        # The amount of detail at two scales.
        "fine": ((grey - lightly_blurred).abs(), 0.004),
        "coarse": ((lightly_blurred - heavily_blurred).abs(), 0.004),
        # Channels that are within 0.05 of either end of their range.
        "clipped": (((colour - 0.5).abs() - 0.45).clamp(min=0).mean(dim=0), 0.004),
    }


def _appearance_measures(source: Tensor, output: Tensor, inside: Tensor, outside: Tensor) -> Measures:
    """For each trait: its log ratio in each region, the size of the ratio outside, and its level in the output."""
    output_traits = _traits(output)

    measures = {}
    for name, (before, floor) in _traits(source).items():
        after, _ = output_traits[name]
        for region, weights in (("in", inside), ("out", outside)):
            measures[f"{name}_{region}"] = log(weighted(after, weights), floor) - log(weighted(before, weights), floor)
        measures[f"{name}_shift"] = log(abs(measures[f"{name}_out"]), 0.03)
        measures[f"{name}_level"] = log(after.mean(), floor)
    return measures


def _seam_measure(source: Tensor, output: Tensor, inside: Tensor) -> Measures:
    """Measure the gain of edges along the rim of the change, which a pasted patch adds."""
    rim = inside * (1 - inside)
    edges_before = torch.hypot(*torch.gradient(source.mean(dim=0)))
    edges_after = torch.hypot(*torch.gradient(output.mean(dim=0)))
    return {"seam": log(weighted(edges_after, rim), 0.005) - log(weighted(edges_before, rim), 0.005)}


# What was kept, lost, gained and moved, by DINOv2's patches.
#
# `before` and `after` are the `EncodedImage.patches` of the source and of the output: the whole picture's vector, and
# then the 256 patches' vectors. A map has a value for each patch, and is flat, (256,), unless it says otherwise.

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
