"""A student's agreement on source pictures that it was not trained on."""

from collections.abc import Callable, Mapping

from judging.agreement import card
from judging.agreement.report import agreement_report
from judging.agreement.sets import Item, with_overall
from judging.distill import TrainingTask

#: An item's scores from a student that never saw its source, or None where there are none.
HeldOut = Callable[[Item], Mapping[str, float] | None]


def agreement_entries(lesson: TrainingTask, held_out: HeldOut, note: str) -> list[card.Entry]:
    entries = []
    for rated in (*lesson.measures, *lesson.teachers):
        found = {key: held_out(rated.items[key]) for key in rated.rated() if key in rated.items}
        if scores := {key: with_overall(one) for key, one in found.items() if one}:
            entries.append(card.agreement_entry(agreement_report(rated, scores), note))
    return entries
