"""What a case may have besides its instruction, its source and its extra columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

#: The roles of a case's further pictures. A model gets the references and the mask. Only a judge gets the target.
REFERENCE = "reference"
MASK = "mask"
TARGET = "target"
ROLES = (REFERENCE, MASK, TARGET)

MAX_REFERENCES = 8
#: With one digit, the slots of the turns sort as the turns do.
MAX_TURNS = 9

#: Stands for a picture. It is a hash in the database, and something that can be decoded for a judge.
Picture = TypeVar("Picture")
OtherPicture = TypeVar("OtherPicture")


@dataclass(frozen=True)
class CaseDetails(Generic[Picture]):
    """A case's categories, turns and further pictures. They decide which questions are asked, and what each sees."""

    #: The key of its category, and that of the category above it if there is one.
    categories: tuple[str, ...] = ()
    #: The instruction of each turn. It is empty for a case of one turn.
    turns: tuple[str, ...] = ()
    #: Each further picture with its role, in the order of `ROLES`.
    pictures: tuple[tuple[str, Picture], ...] = ()

    @property
    def roles(self) -> set[str]:
        return {role for role, _ in self.pictures}

    def pictures_of(self, role: str) -> list[Picture]:
        return [picture for picture_role, picture in self.pictures if picture_role == role]

    def converted(self, convert: Callable[[Picture], OtherPicture]) -> "CaseDetails[OtherPicture]":
        """The same details, with each picture in another form."""
        pictures = tuple((role, convert(picture)) for role, picture in self.pictures)
        return CaseDetails(self.categories, self.turns, pictures)


NO_DETAILS: CaseDetails[Any] = CaseDetails()


def turn_slot(number: int) -> str:
    """What follows the id in the name of a turn's output. The first turn has the number 1."""
    return f"_turn{number}"
