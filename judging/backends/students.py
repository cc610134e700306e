"""A trained judge as a folder: `student.json`, its weights, and the report card of its training."""

import json
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from judging.backends.base import JudgeKind, JudgeSpec, Options

logger = logging.getLogger(__name__)

MANIFEST, CARD = "student.json", "card.json"
FORMAT = 1
#: Of a source picture's SHA-256, enough to recognise it.
HASH_START = 12


@dataclass(frozen=True)
class Student:
    folder: Path
    kind: str
    about: str
    #: What its backend needs besides the weights.
    settings: dict[str, Any]
    trained_on: list[str]

    @classmethod
    def read(cls, folder: Path) -> "Student":
        data = json.loads((folder / MANIFEST).read_text("utf-8"))
        if data["format"] != FORMAT:
            raise ValueError(f"its format {data['format']} is newer than this release")
        return cls(folder, data["kind"], data["about"], data["settings"], data["trained_on"].split())

    def write(self) -> None:
        data = {"format": FORMAT, "kind": self.kind, "about": self.about, "settings": self.settings}
        text = json.dumps(data | {"trained_on": " ".join(self.trained_on)}, indent=1)
        (self.folder / MANIFEST).write_text(text + "\n", "utf-8")

    def as_judge(self, kind: "StudentKind") -> JudgeKind:
        make, trained_on = partial(kind.make, self), frozenset(self.trained_on)
        return JudgeKind(self.about, make, self.folder / CARD, trained_on, kind.protocols, explains=kind.explains)


@dataclass(frozen=True)
class StudentKind:
    """What a backend module lists under each kind in its `STUDENTS`."""

    make: Callable[[Student, Options], JudgeSpec]
    protocols: frozenset[str]
    explains: bool = False


def students_folder(options: Options) -> Path:
    """A student's folder in here is a judge, under the folder's name."""
    return options.folder / "students"


def find_all(options: Options) -> Iterator[Student]:
    for manifest in sorted(students_folder(options).glob(f"*/{MANIFEST}")):
        try:
            yield Student.read(manifest.parent)
        except (OSError, ValueError, KeyError, TypeError) as error:
            logger.warning("%s cannot be read, and its judge is left out: %s", manifest, error)
