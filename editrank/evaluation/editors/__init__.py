"""What `evaluate` and `editrank run` need of an editing model. Each module here holds one kind of `Editor`."""

import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from editrank.errors import RefusalError
from editrank.media.inputs import MediaLike

#: Takes a source and an instruction, and returns the edit. A picture comes as a PIL image, and a video as a path.
#: For a case that has them, it also gets `references` and, if it has such a parameter, `mask`.
EditFunction = Callable[..., MediaLike]


class EditorUnavailableError(RefusalError):
    """The model cannot be run at all, so trying the other cases would be of no use."""


class NoOutputError(Exception):
    """The model made no output for one case. If the error has a cause, that one's traceback is shown."""


@dataclass(frozen=True)
class Identity:
    """What can be known of a model without running it."""

    #: A hash, such as that of a function's code. It is empty if nothing is known.
    digest: str = ""
    #: Whether an equal hash shows that the model is the same. That of code does not, since its weights may differ.
    is_proof: bool = False


@dataclass(frozen=True)
class LoadedEditor:
    """A model that is ready to edit, and the further pictures that it takes."""

    edit: EditFunction
    takes_references: bool
    takes_mask: bool


class Editor(typing.Protocol):
    """An editing model before it is loaded."""

    @property
    def record(self) -> dict[str, Any]:
        """The seed and the settings, which go onto the entry's page. They hold no address, key or path."""

    def identify(self) -> Identity:
        """Raises `EditorUnavailableError` if the model cannot be found."""

    def load(self) -> LoadedEditor:
        """Raises `EditorUnavailableError` if the model cannot be run."""
