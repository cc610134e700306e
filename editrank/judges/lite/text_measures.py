"""Measures whether the picture became what the instruction asked for, by comparing SigLIP2's meanings."""

from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional

from editrank.judges.lite.instructions import KINDS, Intent
from editrank.judges.lite.picture_measures import Measures, log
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
