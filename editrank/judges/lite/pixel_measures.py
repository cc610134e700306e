"""Measures how an output's pixels differ from its source's: overall, where the edit is, and where it is not.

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
