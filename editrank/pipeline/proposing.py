"""Having a model propose instructions for a picture, balanced over the sub-tasks of the whole set."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from editrank.cases.languages import DEFAULT_LANGUAGE, language_name
from editrank.judges.base import Failed
from editrank.judges.forms import Answers, Blank, Form
from editrank.media.inputs import Medium
from editrank.pipeline.model import sentence
from editrank.pipeline.pictures import same_words
from editrank.pipeline.taxonomy import Subtask

#: The range of instructions that are asked for one picture.
FEWEST, USUAL, MOST = 3, 5, 7


class Balance:
    """Chooses the sub-tasks that have the fewest instructions so far."""

    def __init__(self, taxonomy: Sequence[Subtask], quota: int | None) -> None:
        self._taxonomy = taxonomy
        self._quota = quota or math.inf
        self._filled: Counter[str] = Counter()
        self._declined: Counter[str] = Counter()

    def offer(self, count: int) -> list[Subtask]:
        """Choose the sub-tasks for one picture. They count as filled until `give_back` says otherwise."""

        def priority(subtask: Subtask) -> float:
            # A sub-task that fits few pictures is offered more often, but must not crowd the others out.
            return self._filled[subtask.key] + self._declined[subtask.key] / 2

        unfilled = [subtask for subtask in self._taxonomy if self._filled[subtask.key] < self._quota]
        chosen = sorted(unfilled, key=priority)[:count]
        self.take(subtask.key for subtask in chosen)
        return chosen

    def take(self, keys: Iterable[str]) -> None:
        """Count these sub-tasks as filled, such as those that an earlier run offered."""
        self._filled.update(keys)

    def give_back(self, keys: Iterable[str]) -> None:
        """Note the offered sub-tasks that got no instruction."""
        for key in keys:
            self._filled[key] -= 1
            self._declined[key] += 1


def proposal_form(picture: Medium, subtasks: Sequence[Subtask]) -> Form:
    blanks = []
    for subtask in subtasks:
        demand = f" It must {subtask.description.rstrip('.')}." if subtask.description else ""
        asks = f"Write one instruction for editing this picture. Its kind is: {subtask.name}.{demand}"
        blanks.append(Blank(subtask.key, asks, start=subtask.start))

    opening = "You write test cases for image editing models. Each is one short command in English."
    closing = (
        "Name only things that are really in the picture, so clearly that a person could check the result. "
        "Give an empty text for a kind that does not suit this picture."
    )
    return Form((picture,), opening, tuple(blanks), closing)


def read_proposals(form: Form, answers: Answers | Failed) -> dict[str, str] | Failed:
    """Return each usable instruction by its sub-task's key. One that repeats an earlier one is dropped."""
    if isinstance(answers, Failed):
        return answers
    if not any(isinstance(answers.get(blank.key), str) for blank in form.blanks):
        return Failed("The reply has none of the sub-tasks that were asked for.")

    instructions: dict[str, str] = {}
    for blank in form.blanks:
        text = sentence(answers.get(blank.key))
        only_starts = text.rstrip(".") == blank.start
        if text and not only_starts and not any(same_words(text, earlier) for earlier in instructions.values()):
            instructions[blank.key] = text
    return instructions


def translation_form(picture: Medium, instructions: dict[str, str], language: str) -> Form:
    """Instructions are proposed in English and then translated, so that a case is the same in every language."""
    name = language_name(language)
    target = name if name != language else f"the language with the code '{language}'"
    blanks = tuple(Blank(key, f"Translate into {target}: {text}") for key, text in instructions.items())
    return Form((picture,), "These are instructions for editing this picture. Give only their translations.", blanks)


def read_translations(instructions: dict[str, str], answers: Answers | Failed) -> dict[str, str] | Failed:
    """Return the usable translations. One that only repeats the English is none."""
    if isinstance(answers, Failed):
        return answers

    texts = {key: sentence(answers.get(key)) for key in instructions}
    usable = {key: text for key, text in texts.items() if text and not same_words(text, instructions[key])}
    return usable or Failed(f"The reply has no translation from {language_name(DEFAULT_LANGUAGE)}.")
