"""Reads and writes students, which are the judges that `editrank.training` trains.

A student is a folder with `student.json`, its weights, and the report card of its training.
"""

import json
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from editrank.judges.base import JudgeKind, JudgeSpec, Options

logger = logging.getLogger(__name__)

MANIFEST = "student.json"
CARD = "card.json"
#: The version of the manifest's layout.
FORMAT = 1
#: This many characters of a source picture's SHA-256 are enough to recognise it.
HASH_START = 12


@dataclass(frozen=True)
class Student:
    """A student's folder, and what its manifest says."""

    folder: Path
    #: A key of some backend's `STUDENTS`, such as "lite" or "lora".
    kind: str
    about: str
    #: What its backend needs besides the weights.
    settings: dict[str, Any]
    #: The starts of the hashes of the source pictures that it was trained on.
    trained_on: list[str]

    @classmethod
    def read(cls, folder: Path) -> "Student":
        data = json.loads((folder / MANIFEST).read_text("utf-8"))
        if data["format"] != FORMAT:
            raise ValueError(f"its format {data['format']} is newer than this release")
        return cls(folder, data["kind"], data["about"], data["settings"], data["trained_on"].split())

    def write(self) -> None:
        data = {
            "format": FORMAT,
            "kind": self.kind,
            "about": self.about,
            "settings": self.settings,
            "trained_on": " ".join(self.trained_on),
        }
        (self.folder / MANIFEST).write_text(json.dumps(data, indent=1) + "\n", "utf-8")

    def as_judge(self, kind: "StudentKind") -> JudgeKind:
        """Make this student's entry in the list of judges."""
        # A student that was trained under one protocol can score only that one.
        trained_under = self.settings.get("protocol")
        protocols = frozenset({trained_under}) if trained_under else kind.protocols

        return JudgeKind(
            about=self.about,
            make=partial(kind.make, self),
            card=self.folder / CARD,
            trained_on=frozenset(self.trained_on),
            protocols=protocols,
            explains=kind.explains,
            needs_torch=True,
            sees_pictures=kind.sees_pictures,
        )


@dataclass(frozen=True)
class StudentKind:
    """What a backend module lists under each kind in its `STUDENTS`."""

    make: Callable[[Student, Options], JudgeSpec]
    protocols: frozenset[str]
    explains: bool = False
    sees_pictures: bool = False


def students_folder(options: Options) -> Path:
    """Return the folder of students. Each student's folder in it is a judge, under that folder's name."""
    return options.folder / "students"


def find_all(options: Options) -> Iterator[Student]:
    """Yield every student in the data folder. One that cannot be read is logged and left out."""
    for manifest in sorted(students_folder(options).glob(f"*/{MANIFEST}")):
        try:
            yield Student.read(manifest.parent)
        except (OSError, ValueError, KeyError, TypeError) as error:
            logger.warning("%s cannot be read, and its judge is left out: %s", manifest, error)
