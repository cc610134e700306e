"""Asking a vision-language model for words instead of scores.

A `Form` is some pictures and a few questions about them. A served model gets one prompt, and replies with a JSON
object. A local model is asked each question on its own, since small ones cannot write JSON.
"""

import typing
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from editrank.judges.base import Failed
from editrank.media.inputs import Medium

#: The value of each blank, by its key. Nothing is known of a served model's values until they are checked.
Answers = dict[str, Any]


@dataclass(frozen=True)
class Blank:
    """One question, whose answer is a sentence, or else true or false."""

    key: str
    asks: str
    is_yes_or_no: bool = False
    #: The words with which a local model's answer starts. They keep a small model from describing the picture.
    start: str = ""


@dataclass(frozen=True)
class Form:
    pictures: tuple[Medium, ...]
    #: What the pictures are. It comes before the questions.
    opening: str
    blanks: tuple[Blank, ...]
    #: Words for a served model alone, such as when it may leave an answer empty.
    closing: str = ""
    #: A local model also gets the second picture's features minus the first's. Only a trained verifier reads those.
    with_difference: bool = False

    def json_prompt(self) -> str:
        lines = [self.opening, "", "Reply with one JSON object and nothing else. It has these keys, in this order:"]
        for blank in self.blanks:
            kind = "true or false" if blank.is_yes_or_no else "text"
            lines.append(f'- "{blank.key}" ({kind}): {blank.asks}')
        return "\n".join([*lines, "", self.closing]).strip()


@typing.runtime_checkable
class FillsForms(typing.Protocol):
    """A backend that can write."""

    @property
    def batch_size(self) -> int:
        """How many forms it likes to get in one call of `fill`."""

    def fill(self, forms: Sequence[Form]) -> list[Answers | Failed]:
        """Return one result for each form, in order."""
