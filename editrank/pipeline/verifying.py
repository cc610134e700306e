"""Asking a model whether an edit happened, and having it describe the edit anew."""

from dataclasses import dataclass

from PIL import Image

from editrank.hashing import digest
from editrank.judges.base import Failed
from editrank.judges.forms import Answers, Blank, Form
from editrank.media.inputs import Medium
from editrank.pipeline.model import sentence
from editrank.pipeline.pictures import same_words

IS_CHANGED = Blank(
    "is_changed",
    "Was anything really edited between the two pictures, beyond size, noise or compression?",
    is_yes_or_no=True,
)
_OPENING = ("The first picture is an original.", "The second is what an image editor made of it.")
_CAPTIONS = (
    Blank("source_caption", "Describe the first picture in one short sentence."),
    Blank("output_caption", "Describe the second picture in one short sentence."),
)
_YES_OR_NO = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True)
class Verification:
    is_changed: bool
    #: The instruction that was really carried out. It is empty if nothing changed.
    recaption: str
    source_caption: str
    output_caption: str


def recaption_blank(instruction: str) -> Blank:
    return Blank(
        "recaption",
        f"The editor was told: {instruction}\n"
        "It may have done something else. Write the one command that turns the first picture into the second.",
    )


def verification_form(source: Medium, output: Medium, instruction: str, *, with_difference: bool = False) -> Form:
    opening = " ".join(_OPENING)
    closing = "Go by the pictures, and not by what the editor was told. If nothing changed, leave the recaption empty."
    pictures = (source, _at_size_of(source, output) if with_difference else output)
    return Form(pictures, opening, (*_CAPTIONS, IS_CHANGED, recaption_blank(instruction)), closing, with_difference)


def _at_size_of(source: Medium, output: Medium) -> Medium:
    """Features can be subtracted only if both pictures have as many."""

    def load() -> Image.Image:
        return output.load().resize(source.load().size, Image.Resampling.BICUBIC)

    return Medium(digest([output.sha256, source.sha256]), load)


def read_verification(answers: Answers | Failed) -> Verification | Failed:
    """A reply must say plainly whether there is an edit, and describe one that it finds."""
    if isinstance(answers, Failed):
        return answers

    is_changed = _YES_OR_NO.get(str(answers.get("is_changed")).strip().lower())
    if is_changed is None:
        return Failed("The reply does not say whether anything changed.")

    recaption = sentence(answers.get("recaption")) if is_changed else ""
    repeats_prompt = any(same_words(recaption, words) for words in _OPENING)
    if is_changed and (not recaption or repeats_prompt):
        return Failed("The reply finds an edit, and does not describe it.")

    source_caption, output_caption = (sentence(answers.get(blank.key)) for blank in _CAPTIONS)
    return Verification(is_changed, recaption, source_caption, output_caption)
