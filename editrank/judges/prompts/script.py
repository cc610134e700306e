"""The classes that describe a benchmark's own judging script, so that an endpoint can be asked in the same way."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from editrank.discovery import known_modules
from editrank.judges.base import Request
from editrank.judges.prompts.pinned import PinnedFile
from editrank.judges.prompts.visuals import Sizing

#: The two kinds of judge that the scripts can call.
OPENAI = "openai"
QWEN = "qwen2.5-vl"


@dataclass(frozen=True)
class ChatFormat:
    """All that a chat request holds besides the model's name and the prompt's text."""

    #: Such as `temperature` and `max_tokens`. One that the script does not send is absent.
    parameters: Mapping[str, float]
    text_first: bool = False
    #: "PNG", or "JPEG" at Pillow's default quality.
    picture_format: str = "PNG"
    #: Applied in order, with bicubic filtering. With none, a picture keeps its size.
    resizes: tuple[Sizing, ...] = ()
    #: OpenAI's `detail` of a picture, if it is sent.
    detail: str = ""
    system_message: str = ""

    def size(self, width: int, height: int) -> tuple[int, int]:
        """Return the size at which a picture is sent."""
        for resize in self.resizes:
            width, height = resize.size(width, height)
        return width, height


@dataclass(frozen=True)
class PublishedJudge:
    """A model that the paper judged with, and how the script calls it."""

    model: str
    #: The model's name in the paper's tables.
    label: str
    format: ChatFormat
    #: The list price in dollars for a million tokens, in and out. A model on one's own server has none.
    prices: tuple[float, float] = (0, 0)


@dataclass(frozen=True)
class Script:
    """One benchmark's judging script: where its prompts are, how it fills them in, and how it reads a reply."""

    file: PinnedFile
    #: Gives a request's text from the file's constants.
    write: Callable[[Mapping[str, str], Request], str]
    #: Gives a score for each of the question's dimensions, or None for a reply that the script cannot read.
    read: Callable[[str], list[float] | None]
    #: The paper's judges: under OPENAI, and under QWEN if the paper used that too.
    judges: Mapping[str, PublishedJudge]


@cache
def known_scripts() -> dict[str, Script]:
    """The authors' judging script of each protocol that has one. They come from the published benchmarks' folders."""
    scripts: dict[str, Script] = {}
    for module in known_modules("method").values():
        scripts |= module.SCRIPTS
    return scripts


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace each marker in one pass, so that a marker inside a case's own text stays text."""
    markers = "|".join(map(re.escape, values))
    return re.sub(markers, lambda marker: values[marker[0]], template)
