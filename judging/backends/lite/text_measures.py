"""Whether the picture became what the instruction asked for, by SigLIP2."""

from dataclasses import dataclass

import torch
from torch import Tensor

from judging.backends.lite.intent import KINDS, Intent
from judging.backends.lite.pixel_measures import Measures, log
from judging.backends.lite.vocabulary import EVERYDAY, LOOKS, SCOPES


class Vocabulary:
    """The vectors of `vocabulary.PHRASES`. Phrases are compared after taking away what all everyday ones share."""

    def __init__(self, vectors: Tensor) -> None:
        everyday, looks, scopes = torch.split(vectors.float(), [len(EVERYDAY), 2 * len(LOOKS), len(SCOPES)])
        self.typical: Tensor = everyday.mean(dim=0)
        self.everyday, self.scopes = everyday - self.typical, scopes - self.typical
        self.looks = looks[::2] - looks[1::2]


@dataclass(frozen=True)
class EncodedIntent:
    """An intent with its phrases' vectors, less the typical one. A phrase that it lacks is all zeros."""

    intent: Intent
    gone: Tensor
    new: Tensor


def intent_measures(wish: EncodedIntent, vocabulary: Vocabulary) -> Measures:
    scopes = dict(zip(SCOPES, (vocabulary.scopes @ wish.new).tolist(), strict=True))
    return scopes | {kind: float(wish.intent.kind == kind) for kind in KINDS}


def text_measures(before: Tensor, after: Tensor, wish: EncodedIntent, vocabulary: Vocabulary) -> Measures:
    """`before` and `after` are the meanings of one region in the source and in the output."""
    intent, new, gone, others = wish.intent, wish.new, wish.gone, vocabulary.everyday
    step, wanted = after - before, new - gone

    def stands_out(picture: Tensor, phrase: Tensor) -> float:
        return float(picture @ phrase / ((others @ picture).std() + 0.003))

    found = {
        "step": log(1 - before @ after, 0.02),
        "gain": float(step @ wanted),
        "gain_new": float(step @ new),
        "gain_gone": float(-step @ gone),
        "gain_rank": stands_out(step, wanted / (wanted.norm() + 1e-6)),
        "gain_direction": float(step @ wanted / ((step.norm() + 0.1) * (wanted.norm() + 1e-6))),
        "result": float(after @ wanted),
        "new_after": stands_out(after, new),
        "new_before": stands_out(before, new),
        "gone_after": stands_out(after, gone),
        "gone_before": stands_out(before, gone),
        "new_lead": float(after @ new - (others @ after).max()) * bool(intent.new),
        "gone_lead": float(after @ gone - (others @ after).max()) * bool(intent.gone),
        "definite": float((others @ after).max()),
        "definite_gain": float((others @ after).max() - (others @ before).max()),
    }
    for name, contrast in zip(LOOKS, vocabulary.looks, strict=True):
        found |= {name: float(after @ contrast), f"{name}_gain": float(step @ contrast)}
    return found
