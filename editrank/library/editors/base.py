"""What `editrank run` needs of an editing model."""

import typing
from typing import Any

from editrank.library.generating import EditFunction


class Editor(typing.Protocol):
    """An editing model before it is loaded."""

    @property
    def name(self) -> str:
        """The name of its folder of outputs, unless another is given."""

    @property
    def record(self) -> dict[str, Any]:
        """The seed and the settings, which go onto the entry's page. They hold no address, key or path."""

    def load(self) -> EditFunction:
        """Raises `EditorUnavailableError` if the model cannot be run."""
