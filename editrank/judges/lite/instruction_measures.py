"""Measures whether the picture became what the instruction asked for, by comparing SigLIP2's meanings.

`text_measures` compare the change of meaning with the one that was asked for. `target_measures` tell changes to the
things that the instruction names from changes to everything else. `match_measures` ask whether the change is the one
that was asked for, among the many that could have been.
"""

from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from editrank.judges.lite.encoders import TOKEN_GRID, EncodedImage
from editrank.judges.lite.geometry import pooled, resized
from editrank.judges.lite.instructions import KINDS, Intent
from editrank.judges.lite.picture_measures import GRID, Measures, focus_of, log, subject_of, weighted
from editrank.judges.lite.vocabulary import EVERYDAY, LOOKS, RIVALS, SCOPES


class Vocabulary:
    """The vectors of `vocabulary.PHRASES`, by group. Each group is (phrases, 768).

    All phrases have much in common. So they are compared after taking away `typical`, the mean of the everyday ones.
    """

    def __init__(self, vectors: Tensor) -> None:
        # A head for version 1 of the measures leaves the last two groups empty.
        ends = list(accumulate([len(EVERYDAY), 2 * len(LOOKS), len(SCOPES), len(RIVALS)]))
        everyday, look_pairs, scopes, rivals, chinese = vectors.float().tensor_split(ends)

        self.typical: Tensor = everyday.mean(dim=0)
        self.typical_in_chinese: Tensor = chinese.mean(dim=0) if len(chinese) else self.typical
        self.everyday = everyday - self.typical
        #: All that an instruction's phrase competes with, at unit length.
        self.rivals = functional.normalize(torch.cat([everyday, rivals]) - self.typical, dim=1)
        self.scopes = scopes - self.typical
        #: The first phrase of each pair less the second.
        self.looks = look_pairs[::2] - look_pairs[1::2]


@dataclass(frozen=True)
class EncodedIntent:
    """An intent with its phrases' vectors, less the typical one. A phrase that it lacks is all zeros."""

    intent: Intent
    gone: Tensor
    new: Tensor


def intent_measures(asked: EncodedIntent, vocabulary: Vocabulary) -> Measures:
    """Describe the instruction alone: its wanted result's likeness to each of SCOPES, and its kind, one-hot."""
    scope_likeness = (vocabulary.scopes @ asked.new).tolist()
    measures = dict(zip(SCOPES, scope_likeness, strict=True))
    for kind in KINDS:
        measures[kind] = float(asked.intent.kind == kind)
    return measures


def text_measures(before: Tensor, after: Tensor, asked: EncodedIntent, vocabulary: Vocabulary) -> Measures:
    """Compare a region's change of meaning with the change that was asked for.

    `before` and `after` are the region's meanings in the source and in the output, both (768,).
    """
    new = asked.new
    gone = asked.gone
    everyday = vocabulary.everyday

    step = after - before
    wanted_step = new - gone
    best_everyday_before = (everyday @ before).max()
    best_everyday_after = (everyday @ after).max()

    def stands_out(meaning: Tensor, phrase: Tensor) -> float:
        """The match with the phrase, in standard deviations of the matches with everyday things."""
        return float(meaning @ phrase / ((everyday @ meaning).std() + 0.003))

    measures = {
        # How far the meaning has moved.
        "step": log(1 - before @ after, 0.02),
        # How far it has moved as wanted: in all, towards the new thing, and away from the thing that should go.
        "gain": float(step @ wanted_step),
        "gain_new": float(step @ new),
        "gain_gone": float(-step @ gone),
        # The same gain against that of everyday things, and as a cosine.
        "gain_rank": stands_out(step, wanted_step / (wanted_step.norm() + 1e-6)),
        "gain_direction": float(step @ wanted_step / ((step.norm() + 0.1) * (wanted_step.norm() + 1e-6))),
        # How much more the output is like the new thing than like the thing that should go.
        "result": float(after @ wanted_step),
        # How clearly each thing shows in each picture.
        "new_after": stands_out(after, new),
        "new_before": stands_out(before, new),
        "gone_after": stands_out(after, gone),
        "gone_before": stands_out(before, gone),
        # Each thing's lead over the best everyday match in the output.
        "new_lead": float(after @ new - best_everyday_after) if asked.intent.new else 0.0,
        "gone_lead": float(after @ gone - best_everyday_after) if asked.intent.gone else 0.0,
        # Whether the region clearly shows some everyday thing, which a smudge does not.
        "definite": float(best_everyday_after),
        "definite_gain": float(best_everyday_after - best_everyday_before),
    }

    # Each of LOOKS in the output, and how it has changed.
    for name, look in zip(LOOKS, vocabulary.looks, strict=True):
        measures[name] = float(after @ look)
        measures[f"{name}_gain"] = float(step @ look)
    return measures


# The things that the instruction names are the "target". A name that ends in `_on` is a mean on the target, and one
# that ends in `_off` is a mean away from it. An instruction names one or two phrases. The first is what should go, and
# the last is what should appear; with one phrase, both are that one. A map has a value for each of the 256 patches.

#: Each token's row and column as shares of the picture's side, (196, 2).
_TOKEN_PLACES = torch.cartesian_prod(torch.arange(TOKEN_GRID), torch.arange(TOKEN_GRID)) / TOKEN_GRID


def target_measures(
    source: EncodedImage,
    output: EncodedImage,
    aligned: Tensor,
    change: Tensor,
    asked: EncodedIntent,
    vocabulary: Vocabulary,
) -> Measures:
    """Find the target, and compare the pictures on it and off it.

    `aligned` is the output's pixels laid over the source's, and `change` is the (16, 16) `change_map`.
    """
    kind = asked.intent.kind
    phrases = _named_phrases(asked)
    relevance_before = _relevance(source, phrases, vocabulary)
    relevance_after = _relevance(output, phrases, vocabulary)

    # A thing to add is looked for only in the output, and a thing to remove only in the source.
    in_source = _spread_over_objects(relevance_before[0], source)
    in_output = _spread_over_objects(relevance_after[-1], output)
    if kind == "add":
        target = in_output
    elif kind == "remove":
        target = in_source
    else:
        target = torch.maximum(in_source, in_output)

    on_target = target / (target.max() + 0.05)
    widened_target = torch.max_pool2d(on_target.view(1, GRID, GRID), kernel_size=3, stride=1, padding=1)
    off_target = 1.01 - widened_target.flatten()
    subject = subject_of(source.patches)
    maps = _difference_maps(source, output, aligned, change)

    measures = {
        # How much of the picture's subject was lost, although the instruction does not name it.
        "lost_subject_off": log((maps["lost"] * off_target * subject).sum(), 0.02),
        # The share of all change that falls on the target.
        "share": float(maps["change"] @ on_target / (change.sum() + 0.5)),
        # How large the target is, and how clearly it was found.
        "area": log(target.mean(), 0.01),
        "peak": float(target.max()),
        # How much larger the changed area is than the target.
        "excess": log(focus_of(change).mean(), 0.01) - log(on_target.mean(), 0.01),
    }
    measures |= _on_and_off_measures(maps, on_target, off_target)
    measures |= _presence_measures(relevance_before, relevance_after, kind)
    measures |= _unasked_measures(source, output, phrases, vocabulary)
    measures |= _edge_measures(source.pixels, aligned, off_target, subject)
    return measures


def _named_phrases(asked: EncodedIntent) -> Tensor:
    """Return the vectors of the phrases that the instruction names, as (phrases, 768)."""
    vectors = []
    if asked.intent.gone:
        vectors.append(asked.gone)
    if asked.intent.new:
        vectors.append(asked.new)
    return torch.stack(vectors)


def _relevance(picture: EncodedImage, phrases: Tensor, vocabulary: Vocabulary) -> Tensor:
    """Return (phrases, tokens), from 0 to 1: whether a token is more like the phrase than like any everyday thing."""
    best_everyday = torch.logsumexp(picture.meanings @ vocabulary.everyday.T * 100, dim=1) / 100  # a soft maximum
    return torch.sigmoid((phrases @ picture.meanings.T - best_everyday) * 60)


def _tokens_to_patches(per_token: Tensor) -> Tensor:
    """Resample SigLIP2's 196 values to DINOv2's 256."""
    return resized(per_token.view(1, TOKEN_GRID, TOKEN_GRID), GRID).flatten()


def _spread_over_objects(relevance: Tensor, picture: EncodedImage) -> Tensor:
    """Smooth SigLIP2's speckled map, by averaging it over the patches that DINOv2 finds alike."""
    patches = picture.patches[1:]
    alike = (patches @ patches.T * 12).softmax(dim=1)
    return alike @ _tokens_to_patches(relevance)


def _difference_maps(source: EncodedImage, output: EncodedImage, aligned: Tensor, change: Tensor) -> dict[str, Tensor]:
    similarity = source.patches[1:] @ output.patches[1:].T
    return {
        # Source patches with no match anywhere in the output, and output patches with none in the source.
        "lost": 1 - similarity.amax(dim=1),
        "gained": 1 - similarity.amax(dim=0),
        "change": change.flatten(),
        # The difference of colour, and of meaning, at the same place.
        "pixel": pooled((source.pixels - aligned).abs().mean(dim=0), GRID).flatten(),
        "meaning": _tokens_to_patches(1 - (source.meanings * output.meanings).sum(dim=1)),
    }


def _on_and_off_measures(maps: dict[str, Tensor], on_target: Tensor, off_target: Tensor) -> Measures:
    """For each map: its mean on the target, its mean off it, and the mean of its 12 worst patches off it."""
    measures = {}
    for name, values in maps.items():
        measures[f"{name}_on"] = log(weighted(values, on_target), 0.03)
        measures[f"{name}_off"] = log(weighted(values, off_target), 0.03)
        measures[f"{name}_worst_off"] = log((values * off_target).topk(12).values.mean(), 0.03)

    # The share of the patches off the target that are lost by more than each level.
    for level in (0.15, 0.25, 0.45):
        is_lost = torch.sigmoid((maps["lost"] - level) / 0.04)
        measures[f"lost_over_{level}"] = log(weighted(is_lost, off_target), 0.02)
    return measures


def _presence_measures(before: Tensor, after: Tensor, kind: str) -> Measures:
    """Measure how strongly, and where, the named things show. `before` and `after` are each picture's `_relevance`."""
    # A phrase's strength is the mean of its six best tokens.
    strength_before = before.topk(6).values.mean(dim=1).tolist()
    strength_after = after.topk(6).values.mean(dim=1).tolist()

    # The rest concerns the last phrase. The sign makes a change in the wanted direction positive.
    sign = -1 if kind == "remove" else 1
    is_move = kind == "move"
    growth = log(after[-1].mean(), 0.01) - log(before[-1].mean(), 0.01)
    travel = log((_centre(before[-1]) - _centre(after[-1])).norm(), 0.05)

    return {
        "first_before": strength_before[0],
        "first_after": strength_after[0],
        "last_before": strength_before[-1],
        "last_after": strength_after[-1],
        # The change of the thing's area, and of its strength.
        "growth": sign * growth,
        "growth_size": abs(growth),
        "rise": sign * (strength_after[-1] - strength_before[-1]),
        # How far its centre has moved. A thing that was asked to move should travel, and keep its size.
        "travel": travel,
        "asked_travel": travel + 2.5 if is_move else 0.0,
        "growth_in_a_move": abs(growth) if is_move else 0.0,
    }


def _centre(relevance: Tensor) -> Tensor:
    """Return the row and column around which one phrase shows most, as shares of the picture's side."""
    weights = relevance**2
    return weights @ _TOKEN_PLACES / (weights.sum() + 1e-3)


def _unasked_measures(source: EncodedImage, output: EncodedImage, phrases: Tensor, vocabulary: Vocabulary) -> Measures:
    """Measure the change of meaning that the instruction's phrases do not explain."""
    everyday = vocabulary.everyday  # (things, 768)
    step = output.meaning - source.meaning

    # The part of the step that was asked for is its projection onto the phrases.
    gram = phrases @ phrases.T + 1e-4 * torch.eye(len(phrases))
    asked_step = phrases.T @ torch.linalg.solve(gram, phrases @ step)
    unasked = everyday @ (step - asked_step)  # (things,): how far the rest of the step goes towards each thing

    present_in_source = (everyday @ source.meaning * 60).softmax(dim=0)
    area_lost = _area_of_each_thing(source, everyday) - _area_of_each_thing(output, everyday)

    return {
        # The largest unasked loss and gain of any everyday thing, and the loss of those that the source shows.
        "thing_lost": float(-unasked.min()),
        "thing_gained": float(unasked.max()),
        "present_lost": float(-present_in_source @ unasked),
        # The size of the unasked change, and the share of the step that was asked for.
        "unexplained": log(unasked.std(), 0.002),
        "explained": float(asked_step.norm() / (step.norm() + 0.05)),
        # How much area has passed from some things to others, and the most that one thing has lost.
        "turnover": log(area_lost.abs().sum(), 0.05),
        "largest_loss": log(area_lost.max(), 0.02),
    }


def _area_of_each_thing(picture: EncodedImage, everyday: Tensor) -> Tensor:
    """Return the share of the picture's tokens that look most like each everyday thing."""
    return (picture.meanings @ everyday.T * 100).softmax(dim=1).mean(dim=0)


def _edge_measures(source: Tensor, aligned: Tensor, off_target: Tensor, subject: Tensor) -> Measures:
    """Measure, at three sizes, how far edges have turned. Their direction survives a change of light or colour."""
    region_maps = torch.stack([off_target, subject * GRID**2]).view(2, GRID, GRID)

    measures = {}
    for side in (28, 56, 112):
        gradient_before = _log_gradient(source, side)
        gradient_after = _log_gradient(aligned, side)
        length_before = torch.hypot(*gradient_before)
        length_after = torch.hypot(*gradient_after)
        cosine = (gradient_before * gradient_after).sum(dim=0) / (length_before * length_after + 1e-4)
        turned = 1 - cosine.abs()

        source_edges = _edges(length_before)
        output_edges = _edges(length_after)
        elsewhere, on_subject = resized(region_maps, side)
        regions = {
            "all": source_edges,
            "off": source_edges * elsewhere,
            "new": output_edges * elsewhere,
            "subject": source_edges * elsewhere * on_subject,
        }
        for name, weights in regions.items():
            measures[f"edges_{name}_{side}"] = log(weighted(turned, weights), 0.05)
    return measures


def _edges(gradient_length: Tensor) -> Tensor:
    """Return a weight from 0 to 1. In a flat picture it is exactly 0, or rounding errors would be all that counts."""
    return torch.tanh((gradient_length - 1e-5).clamp(min=0) / 0.05)


def _log_gradient(picture: Tensor, side: int) -> Tensor:
    """Return the gradient of the logarithm of the brightness, as (2, side, side)."""
    brightness = resized(picture, side).mean(dim=0)
    return torch.stack(torch.gradient((brightness + 0.05).log()))


# Any change looks a little like some phrase. Only the right change puts the instruction's own phrase ahead of
# `Vocabulary.rivals`. An "evidence" has a number for each phrase: first the instruction's new thing, then the thing
# that should go, and then the rivals.
_NEW = 0
_GONE = 1
_RIVALS = slice(2, None)


class _Likeness(NamedTuple):
    """How much one picture looks like each phrase."""

    #: The whole picture, (phrases,).
    whole: Tensor
    #: The changed region, (phrases,).
    region: Tensor
    #: Each token, (tokens, phrases).
    tokens: Tensor


def match_measures(
    source: EncodedImage,
    output: EncodedImage,
    regions: tuple[Tensor, Tensor],
    focus: Tensor,
    asked: EncodedIntent,
    vocabulary: Vocabulary,
) -> Measures:
    """Compare the evidence for the instruction's phrases with that for their rivals.

    `focus` is the mask of the main change, and `regions` are its meanings in the source and in the output.
    """
    phrases = torch.cat([functional.normalize(torch.stack([asked.new, asked.gone]), dim=1), vocabulary.rivals])
    before = _likeness(source, regions[0], phrases)
    after = _likeness(output, regions[1], phrases)
    inside = resized(focus[None], TOKEN_GRID).flatten()

    # A thing that vanishes is one that appears when the edit is run backwards.
    appearing = _evidence_of_appearing(before, after, inside)
    vanishing = _evidence_of_appearing(after, before, inside)

    measures: Measures = {}
    for name in appearing:
        # A step is mainly about its new thing, unless it only removes.
        evidence, phrase = (appearing[name], _NEW) if asked.intent.new else (vanishing[name], _GONE)
        measures |= {
            f"{name}_lead": _lead(evidence, phrase),
            name: float(evidence[phrase]),
            f"{name}_of_best_rivals": float(evidence[_RIVALS].topk(3).values.mean()),
            f"{name}_new_lead": _lead(appearing[name], _NEW) if asked.intent.new else 0.0,
            f"{name}_gone_lead": _lead(vanishing[name], _GONE) if asked.intent.gone else 0.0,
        }
    return measures


def _likeness(picture: EncodedImage, region: Tensor, phrases: Tensor) -> _Likeness:
    return _Likeness(phrases @ picture.meaning, phrases @ region, picture.meanings @ phrases.T)


def _evidence_of_appearing(before: _Likeness, after: _Likeness, inside: Tensor) -> dict[str, Tensor]:
    """Return six kinds of evidence that the change has brought each phrase. `inside` is its mask over the tokens."""
    weights = (inside + 1e-4) / (inside + 1e-4).sum()
    token_gains = (after.tokens - before.tokens) * inside[:, None]

    return {
        # The changed region now looks like the phrase, as a whole and token by token.
        "region": after.region,
        "tokens": weights @ after.tokens,
        # It looks more like it than before: the region, the whole picture, and the four tokens that gain most.
        "region_gain": after.region - before.region,
        "whole_gain": after.whole - before.whole,
        "token_gain": token_gains.topk(4, dim=0).values.mean(dim=0),
        # The picture has changed where the phrase shows, and not elsewhere.
        "place": _correlation(inside, after.tokens),
    }


def _correlation(values: Tensor, columns: Tensor) -> Tensor:
    """Return Pearson's correlation of the values with each column. It is 0 where either is constant."""
    values = values - values.mean()
    columns = columns - columns.mean(dim=0)
    correlation: Tensor = values @ columns / (columns.norm(dim=0) * values.norm() + 1e-3)
    return correlation


def _lead(evidence: Tensor, phrase: int) -> float:
    """Return how far one phrase is ahead of the rivals' mean, in their standard deviations."""
    rivals = evidence[_RIVALS]
    return float((evidence[phrase] - rivals.mean()) / (rivals.std() + 1e-3))
