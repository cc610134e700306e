"""Training a student judge from a teacher's scores. Only the trainers themselves import torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.protocols.base import Protocol
from judging.agreement.card import Entry
from judging.agreement.sets import RatedSet
from judging.backends.base import JudgeSpec, Options
from judging.backends.students import HASH_START, Student
from judging.distill.examples import Example


@dataclass(frozen=True)
class TrainingTask:
    protocol: Protocol
    teachers: Sequence[RatedSet]
    #: Ratings that the student is only measured against, such as people's. No trainer may fit to them.
    measures: Sequence[RatedSet]
    examples: Sequence[Example]
    seed: int
    options: Options
    #: Kept between runs, so that an interrupted one can go on.
    work: Path
    #: Where the student's weights go.
    folder: Path
    #: Told a stage's name, and how many of how many steps are done.
    progress: Callable[[str, int, int], None]

    def student(self, kind: str, about: str, settings: dict[str, object], examples: Sequence[Example]) -> Student:
        sources = sorted({example.item.source.sha256[:HASH_START] for example in examples})
        return Student(self.folder, kind, about, settings, sources)


Trainer = Callable[[TrainingTask], tuple[Student, JudgeSpec, list[Entry]]]
