"""What a figure shows, before anything has a size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL import Image

from editrank.media.inputs import Medium
from editrank.protocols.base import Protocol

if TYPE_CHECKING:
    from editrank.media.video import Clip

#: A video is shown by its first frame, its middle one and its last.
FRAMES = 3
NO_OUTPUT = "No output"
REFUSED = "Refused"
UNREADABLE = "Unreadable output"

#: The pictures of one place in the figure, or the words that stand in a blank there.
Loaded = list[Image.Image] | str
#: Pictures are loaded only when their row is laid out.
Cell = Callable[[], Loaded] | str


@dataclass(frozen=True)
class Row:
    """An instruction, and each model's output for it."""

    instruction: str
    outputs: Sequence[Cell]


@dataclass(frozen=True)
class Example:
    """One case of a figure. It has a row for each of its turns or routes, and otherwise one."""

    #: The source, and then each reference picture.
    inputs: Sequence[Cell]
    rows: Sequence[Row]


@dataclass(frozen=True)
class Figure:
    """The cases of a benchmark under this protocol, as these models have edited them."""

    protocol: Protocol
    models: Sequence[str]
    examples: Sequence[Example]


def pictures_of(medium: Medium) -> list[Image.Image]:
    """A picture by itself, or a few frames of a video."""
    return frames_of(medium.clip) if medium.clip else [medium.load()]


def frames_of(clip: "Clip") -> list[Image.Image]:
    return list(clip.frames(clip.timeline.spread(FRAMES)))


def instructions_of(
    protocol: Protocol, instruction: str, turns: Sequence[str], fields: Mapping[str, object]
) -> list[str]:
    """The words above each row of a case, in the order of its slots."""
    if turns:
        return [f"Turn {number}: {turn}" for number, turn in enumerate(turns, 1)]

    routes = [f"{field.label}: {fields[field.key]}" for _, field in protocol.routes if fields.get(field.key)]
    return routes or [instruction]
