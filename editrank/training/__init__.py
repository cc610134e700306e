"""Training a student judge from a teacher's scores. Only the trainers themselves import torch."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from editrank.agreement.report import agreement_report
from editrank.agreement.sets import Item, RatedSet
from editrank.errors import RefusalError
from editrank.judges.base import JudgeSpec, Options
from editrank.judges.card import Entry, agreement_entry
from editrank.judges.students import HASH_START, Student
from editrank.progress import Progress
from editrank.protocols.arithmetic import with_overalls
from editrank.protocols.base import Protocol
from editrank.training.examples import Example

logger = logging.getLogger(__name__)

#: The base model that an adapter is trained on, unless another is named.
SMALL_BASE = "HuggingFaceTB/SmolVLM-256M-Instruct@d039ab0d4b9311b617e8ffec1d06c8464364aeb3"


@dataclass(frozen=True)
class TrainingTask:
    """All that a trainer is given."""

    protocol: Protocol
    #: The sets whose scores the student learns.
    teachers: Sequence[RatedSet]
    #: Ratings that the student is only measured against, such as people's. No trainer may fit to them.
    measures: Sequence[RatedSet]
    #: The teachers' scored outputs.
    examples: Sequence[Example]
    seed: int
    options: Options
    #: A folder that is kept between runs, so that an interrupted one can go on.
    work: Path
    #: Where the student's weights go.
    folder: Path
    progress: Progress

    def student(self, kind: str, about: str, settings: dict[str, object], examples: Sequence[Example]) -> Student:
        """The student's manifest, which records the source pictures of the examples that it was trained on."""
        sources = sorted({example.item.source.sha256[:HASH_START] for example in examples})
        return Student(self.folder, kind, about, settings, sources)


#: Writes a student's weights to the task's folder, and returns its manifest, its spec and its card's entries.
Trainer = Callable[[TrainingTask], tuple[Student, JudgeSpec, list[Entry]]]


def check_learnable(kind: str, protocol: Protocol) -> None:
    """Refuse a protocol that a student of this kind could not learn. A "lora" student can learn any."""
    # The head of `lite` has UniEditBench's four dimensions, and its synthetic examples have scores for just those.
    if kind == "lite" and protocol.key != "unieditbench-image":
        raise RefusalError("lite learns only the protocol unieditbench-image.")


#: Gives an item's scores from a student that never saw its source, or None where there are no such scores.
HeldOut = Callable[[Item], Mapping[str, float] | None]


def agreement_entries(task: TrainingTask, held_out: HeldOut, note: str) -> list[Entry]:
    """A card entry for each set that has held-out scores: first the measuring sets, then the teachers."""
    entries = []
    for rated in (*task.measures, *task.teachers):
        found = {key: held_out(rated.items[key]) for key in rated.rated() if key in rated.items}
        scores = with_overalls(task.protocol, {key: scores for key, scores in found.items() if scores})
        if scores:
            entries.append(agreement_entry(agreement_report(rated, scores), note))
        else:
            logger.warning(
                "%s is not on the report card: none of its outputs was held out, with its files.", rated.name
            )
    return entries
