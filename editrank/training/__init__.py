"""Training a student judge from a teacher's scores. Only the trainers themselves import torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from editrank.agreement.sets import RatedSet
from editrank.judges.base import JudgeSpec, Options
from editrank.judges.card import Entry
from editrank.judges.students import HASH_START, Student
from editrank.protocols.base import Protocol
from editrank.training.examples import Example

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
    #: Called with a stage's name, the number of steps that are done, and the number of all its steps.
    progress: Callable[[str, int, int], None]

    def student(self, kind: str, about: str, settings: dict[str, object], examples: Sequence[Example]) -> Student:
        """The student's manifest, which records the source pictures of the examples that it was trained on."""
        sources = sorted({example.item.source.sha256[:HASH_START] for example in examples})
        return Student(self.folder, kind, about, settings, sources)


#: Writes a student's weights to the task's folder, and returns its manifest, its spec and its card's entries.
Trainer = Callable[[TrainingTask], tuple[Student, JudgeSpec, list[Entry]]]
