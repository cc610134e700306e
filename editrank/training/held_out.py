"""Measuring a student's agreement on source pictures that it was not trained on."""

import logging
from collections.abc import Callable, Mapping

from editrank.agreement.report import agreement_report
from editrank.agreement.sets import OVERALL, Item, Key, RatedSet
from editrank.judges import card
from editrank.protocols.arithmetic import case_overall
from editrank.training import TrainingTask

logger = logging.getLogger(__name__)

#: Gives an item's scores from a student that never saw its source, or None where there are no such scores.
HeldOut = Callable[[Item], Mapping[str, float] | None]


def agreement_entries(task: TrainingTask, held_out: HeldOut, note: str) -> list[card.Entry]:
    """A card entry for each set that has held-out scores: first the measuring sets, then the teachers."""
    entries = []
    for rated in (*task.measures, *task.teachers):
        scores = _held_out_scores(task, rated, held_out)
        if scores:
            entries.append(card.agreement_entry(agreement_report(rated, scores), note))
        else:
            logger.warning(
                "%s is not on the report card: none of its outputs was held out, with its files.", rated.name
            )
    return entries


def _held_out_scores(task: TrainingTask, rated: RatedSet, held_out: HeldOut) -> dict[Key, dict[str, float]]:
    by_output = {}
    for key in rated.rated():
        if key not in rated.items:
            continue
        scores = held_out(rated.items[key])
        if scores:
            by_output[key] = {**scores, OVERALL: case_overall(task.protocol, scores)}
    return by_output
