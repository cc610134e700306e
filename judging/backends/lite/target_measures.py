"""Changes to the things that the instruction names, and changes to everything else."""

import torch
from torch import Tensor

from judging.backends.lite.encoders import EncodedImage
from judging.backends.lite.geometry import pooled, resized
from judging.backends.lite.patch_measures import GRID, focus_of, subject_of
from judging.backends.lite.pixel_measures import Measures, log, weighted
from judging.backends.lite.text_measures import EncodedIntent, Vocabulary

_TOKEN_PLACES = torch.cartesian_prod(torch.arange(14), torch.arange(14)) / 14


def target_measures(
    source: EncodedImage,
    output: EncodedImage,
    aligned: Tensor,
    change: Tensor,
    wish: EncodedIntent,
    vocabulary: Vocabulary,
) -> Measures:
    kind = wish.intent.kind
    named = [vector for text, vector in ((wish.intent.gone, wish.gone), (wish.intent.new, wish.new)) if text]
    before, after = (_relevance(view, torch.stack(named), vocabulary) for view in (source, output))
    target = torch.maximum(
        _spread_over_objects(before[0], source) * (kind != "add"),
        _spread_over_objects(after[-1], output) * (kind != "remove"),
    )
    on = target / (target.max() + 0.05)
    off = 1.01 - torch.max_pool2d(on.view(1, GRID, GRID), 3, 1, 1).flatten()
    similarity, subject = source.patches[1:] @ output.patches[1:].T, subject_of(source.patches)
    maps = {
        "lost": 1 - similarity.amax(dim=1),
        "gained": 1 - similarity.amax(dim=0),
        "change": change.flatten(),
        "pixel": pooled((source.pixels - aligned).abs().mean(dim=0), GRID).flatten(),
        "meaning": _on_grid(1 - (source.meanings * output.meanings).sum(dim=1)),
    }
    found = {
        "lost_subject_off": log((maps["lost"] * off * subject).sum(), 0.02),
        "share": float(maps["change"] @ on / (change.sum() + 0.5)),
        "area": log(target.mean(), 0.01),
        "peak": float(target.max()),
        "excess": log(focus_of(change).mean(), 0.01) - log(on.mean(), 0.01),
    }
    for name, values in maps.items():
        found[f"{name}_on"] = log(weighted(values, on), 0.03)
        found[f"{name}_off"] = log(weighted(values, off), 0.03)
        found[f"{name}_worst_off"] = log((values * off).topk(12).values.mean(), 0.03)
    for level in (0.15, 0.25, 0.45):
        found[f"lost_over_{level}"] = log(weighted(torch.sigmoid((maps["lost"] - level) / 0.04), off), 0.02)
    found |= _presence(before, after, kind) | _unasked(source, output, torch.stack(named), vocabulary)
    return found | _edges(source.pixels, aligned, off, subject)


def _relevance(view: EncodedImage, phrases: Tensor, vocabulary: Vocabulary) -> Tensor:
    """(phrases, tokens), from 0 to 1: whether a token is more like the phrase than like any everyday thing."""
    rival = torch.logsumexp(view.meanings @ vocabulary.everyday.T * 100, dim=1) / 100
    return torch.sigmoid((phrases @ view.meanings.T - rival) * 60)


def _on_grid(per_token: Tensor) -> Tensor:
    return resized(per_token.view(1, 14, 14), GRID).flatten()


def _spread_over_objects(relevance: Tensor, view: EncodedImage) -> Tensor:
    """SigLIP2's map is speckled. DINOv2 knows which patches belong together."""
    return (view.patches[1:] @ view.patches[1:].T * 12).softmax(dim=1) @ _on_grid(relevance)


def _presence(before: Tensor, after: Tensor, kind: str) -> Measures:
    """How strongly, and where, the named things show in each picture."""
    was, now = (side.topk(6).values.mean(dim=1).tolist() for side in (before, after))
    sign = -1 if kind == "remove" else 1
    growth = log(after[-1].mean(), 0.01) - log(before[-1].mean(), 0.01)
    start, end = (side[-1] ** 2 @ _TOKEN_PLACES / ((side[-1] ** 2).sum() + 1e-3) for side in (before, after))
    travel = log((start - end).norm(), 0.05)
    return {
        "first_before": was[0],
        "first_after": now[0],
        "last_before": was[-1],
        "last_after": now[-1],
        "growth": sign * growth,
        "growth_size": abs(growth),
        "rise": sign * (now[-1] - was[-1]),
        "travel": travel,
        "asked_travel": (travel + 2.5) * (kind == "move"),
        "growth_in_a_move": abs(growth) * (kind == "move"),
    }


def _unasked(source: EncodedImage, output: EncodedImage, phrases: Tensor, vocabulary: Vocabulary) -> Measures:
    """What changed in meaning that the instruction's phrases do not explain."""
    everyday, step = vocabulary.everyday, output.meaning - source.meaning
    asked = phrases.T @ torch.linalg.solve(phrases @ phrases.T + 1e-4 * torch.eye(len(phrases)), phrases @ step)
    rest = everyday @ (step - asked)
    was, now = ((view.meanings @ everyday.T * 100).softmax(dim=1).mean(dim=0) for view in (source, output))
    return {
        "thing_lost": float(-rest.min()),
        "thing_gained": float(rest.max()),
        "present_lost": float(-(everyday @ source.meaning * 60).softmax(dim=0) @ rest),
        "unexplained": log(rest.std(), 0.002),
        "explained": float(asked.norm() / (step.norm() + 0.05)),
        "turnover": log((was - now).abs().sum(), 0.05),
        "largest_loss": log((was - now).max(), 0.02),
    }


def _edges(source: Tensor, aligned: Tensor, off: Tensor, subject: Tensor) -> Measures:
    """Whether edges still run the same way, which survives a change of light or colour."""
    found: Measures = {}
    for side in (28, 56, 112):
        old, new = (
            torch.stack(torch.gradient((resized(one, side).mean(dim=0) + 0.05).log())) for one in (source, aligned)
        )
        old_size, new_size = torch.hypot(*old), torch.hypot(*new)
        parallel = ((old * new).sum(dim=0) / (old_size * new_size + 1e-4)).abs()
        was, now = torch.tanh(old_size / 0.05), torch.tanh(new_size / 0.05)
        elsewhere, main = resized(torch.stack([off, subject * GRID**2]).view(2, GRID, GRID), side)
        regions = {"all": was, "off": was * elsewhere, "new": now * elsewhere, "subject": was * elsewhere * main}
        found |= {f"edges_{name}_{side}": log(weighted(1 - parallel, regions[name]), 0.05) for name in regions}
    return found
