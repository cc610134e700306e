"""Measures whether the change is the one that was asked for, among the many that could have been asked for.

Any change looks a little like some phrase. Only the right change puts the instruction's own phrase ahead of
`Vocabulary.rivals`. An "evidence" has a number for each phrase: first the instruction's new thing, then the thing that
should go, and then the rivals.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from editrank.judges.lite.encoders import TOKEN_GRID, EncodedImage
from editrank.judges.lite.geometry import resized
from editrank.judges.lite.picture_measures import Measures
from editrank.judges.lite.text_measures import EncodedIntent, Vocabulary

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
