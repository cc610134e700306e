"""How an output's pixels differ from its source's: overall, where the edit is, and where it is not."""

import torch
from torch import Tensor

from judging.backends.lite.geometry import blurred, pooled, resized

Measures = dict[str, float]
QUANTILES = (0.1, 0.3, 0.5, 0.75, 0.9, 0.98)


def spread(name: str, values: Tensor, floor: float) -> Measures:
    """Quantiles on a log scale. The floor hides differences as small as those of saving a file again."""
    found = torch.quantile(values.flatten(), torch.tensor(QUANTILES)).clamp(min=0).add(floor).log()
    return {f"{name}_q{quantile}": value for quantile, value in zip(QUANTILES, found.tolist(), strict=True)}


def weighted(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1e-6)


def log(value: Tensor | float, floor: float) -> float:
    return float(torch.as_tensor(value).clamp(min=0).add(floor).clamp(min=1e-6).log())


def pixel_measures(source: Tensor, output: Tensor, aligned: Tensor, focus: Tensor) -> Measures:
    """Pictures are (3, 224, 224); `focus` is a coarse map from 0 to 1 of where the main change is."""
    inside = resized(focus[None], 224)[0]
    outside = 1.01 - resized(torch.max_pool2d(focus[None], 3, 1, 1), 224)[0]
    small_source, small_aligned = resized(source, 56), resized(aligned, 56)
    difference = (small_source - small_aligned).abs().mean(dim=0)
    untoned = (small_source - _matched_tone(small_aligned, small_source)).abs().mean(dim=0)
    unlike = 1 - _local_correlation(resized(source, 112).mean(dim=0), resized(aligned, 112).mean(dim=0))
    found = spread("pixel", difference, 0.01) | spread("unlike", pooled(unlike, 28), 0.03)
    maps = {"pixel": difference, "untoned": untoned, "unlike": unlike}
    maps["unaligned"] = (small_source - resized(output, 56)).abs().mean(dim=0)
    for name, plane in maps.items():
        for region, weights in (("in", inside), ("out", outside)):
            found[f"{name}_{region}"] = log(weighted(plane, pooled(weights, len(plane))), 0.01)
    return found | _look(source, output, inside, outside) | _seam(source, output, inside)


def _matched_tone(picture: Tensor, like: Tensor) -> Tensor:
    """`picture` after the one change of colour that brings it closest to `like`."""
    colours = torch.cat([picture.flatten(1), torch.ones(1, picture[0].numel())])
    mix = torch.linalg.solve(colours @ colours.T + 0.1 * torch.eye(4), colours @ like.flatten(1).T)
    return (mix.T @ colours).view_as(like)  # type: ignore[no-any-return]


def _local_correlation(first: Tensor, second: Tensor) -> Tensor:
    """The structure and contrast terms of SSIM."""
    a, b = first - blurred(first, 5), second - blurred(second, 5)
    return (2 * blurred(a * b, 5) + 0.0005) / (blurred(a * a + b * b, 5) + 0.0005)


def _traits(picture: Tensor) -> dict[str, tuple[Tensor, float]]:
    """Maps of how a picture looks, each with the floor of its log scale."""
    grey = picture.mean(dim=0)
    fine, coarse = blurred(grey, 3), blurred(grey, 9)
    colour = resized(resized(picture, 56), 224)
    return {
        "light": (grey, 0.1),
        "chroma": (colour.amax(dim=0) - colour.amin(dim=0), 0.04),
        "warmth": (colour[0] - colour[2] + 1, 0),
        "contrast": ((coarse - grey.mean()).abs(), 0.02),
        "fine": ((grey - fine).abs(), 0.004),
        "coarse": ((fine - coarse).abs(), 0.004),
        "clipped": (((colour - 0.5).abs() - 0.45).clamp(min=0).mean(dim=0), 0.004),
    }


def _look(source: Tensor, output: Tensor, inside: Tensor, outside: Tensor) -> Measures:
    found = {}
    for (name, (before, floor)), (after, _) in zip(_traits(source).items(), _traits(output).values(), strict=True):
        for region, weights in (("in", inside), ("out", outside)):
            found[f"{name}_{region}"] = log(weighted(after, weights), floor) - log(weighted(before, weights), floor)
        found[f"{name}_shift"] = log(abs(found[f"{name}_out"]), 0.03)
        found[f"{name}_level"] = log(after.mean(), floor)
    return found


def _seam(source: Tensor, output: Tensor, inside: Tensor) -> Measures:
    """Edges along the rim of the change, which a pasted patch adds."""
    rim = inside * (1 - inside)
    before, after = (torch.hypot(*torch.gradient(one.mean(dim=0))) for one in (source, output))
    return {"seam": log(weighted(after, rim), 0.005) - log(weighted(before, rim), 0.005)}
