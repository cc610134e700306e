"""What was kept, lost, gained and moved, by matching DINOv2's patches between the two pictures."""

import torch
from torch import Tensor

from judging.backends.lite.geometry import pooled
from judging.backends.lite.pixel_measures import Measures, log, spread, weighted

GRID = 16
_PLACES = torch.cartesian_prod(torch.arange(GRID), torch.arange(GRID)).float()
_DISTANCE = torch.cdist(_PLACES, _PLACES)


def _nearby_change(similarity: Tensor) -> Tensor:
    """Each patch may find its match one step away, so that a slight shift is no change."""
    near = similarity.masked_fill(_DISTANCE > 1.5, -1)
    return 1 - (near.amax(dim=0) + near.amax(dim=1)) / 2


def change_map(before: Tensor, after: Tensor, source: Tensor, aligned: Tensor) -> Tensor:
    """(16, 16). Attention spreads an edit to far patches, so a patch counts only as far as its pixels changed."""
    pixels = pooled((source - aligned).abs().mean(dim=0), GRID)
    return _nearby_change(before[1:] @ after[1:].T).view(GRID, GRID) * torch.tanh(pixels / 0.08) + 0.5 * pixels


def focus_of(change: Tensor) -> Tensor:
    return ((change / (change.max() + 0.02) - 0.3) / 0.3).clamp(0, 1)


def subject_of(patches: Tensor) -> Tensor:
    """Weights for the patches that the picture as a whole is about."""
    return (patches[1:] @ patches[0] * 8).softmax(dim=0)


def patch_measures(before: Tensor, after: Tensor, change: Tensor) -> Measures:
    """`before` and `after` are the encoder's vectors: the whole picture's first, then the patches'."""
    old, new = before[1:], after[1:]
    similarity, inside = old @ new.T, focus_of(change).flatten()
    outside = 1.01 - inside
    subject, border = subject_of(before), ((_PLACES - 7.5).abs().amax(dim=1) > 6).float()
    backdrop = torch.sigmoid((subject.median().log() - subject.log()) * 8)
    maps = {
        "same": 1 - similarity.diagonal(),
        "near": _nearby_change(similarity),
        "lost": 1 - similarity.amax(dim=1),
        "gained": 1 - similarity.amax(dim=0),
        "travel": ((similarity * 50).softmax(dim=1) * _DISTANCE).sum(dim=1) / GRID,
        "layout": (old @ old.T - new @ new.T).abs().mean(dim=1),
    }
    maps["travel"] = maps["travel"] - ((old @ old.T * 50).softmax(dim=1) * _DISTANCE).sum(dim=1) / GRID
    found = spread("change", change, 0.02) | spread("near", maps["near"], 0.03) | spread("lost", maps["lost"], 0.03)
    for name, values in maps.items():
        for region, weights in (("in", inside), ("out", outside), ("subject", subject)):
            found[f"{name}_{region}"] = log(weighted(values, weights), 0.03)
    for name, values in (("change", change.flatten()), ("lost", maps["lost"])):
        for region, weights in (("border", border), ("backdrop", backdrop)):
            found[f"{name}_{region}"] = log(weighted(values, weights), 0.02)
    for level in (0.05, 0.15, 0.35):
        found[f"over_{level}"] = float(torch.sigmoid((change - level) / (level / 4)).mean())
    centre = inside @ _PLACES / (inside.sum() + 1e-6)
    # Near 1 where the changed patches look like the rest of their picture: an empty place rather than a thing.
    blends = [weighted((side @ side.T * outside).amax(dim=1), inside) for side in (old, new)]
    return found | {
        "whole": log(1 - before[0] @ after[0], 0.03),
        "area": log(inside.mean(), 0.01),
        "scatter": float(weighted((centre - _PLACES).norm(dim=1), inside)),
        "peak": log(change.max(), 0.02),
        "moved": float(weighted(maps["same"] - maps["lost"], inside)),
        "blend_before": float(blends[0]),
        "blend_after": float(blends[1]),
        "blend_gain": float(blends[1] - blends[0]),
    }
