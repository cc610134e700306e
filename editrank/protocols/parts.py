"""Splitting the judging of a case into calls, and putting their answers together again.

A question is usually one call. In a case of several turns it is one for each turn, and a checklist is one for each
item. Each of those is a part, and a dimension's score is the mean over its parts.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from editrank.errors import RefusalError
from editrank.protocols.base import NO_DETAILS, TARGET, CaseDetails, Protocol, Question, Scale

MAX_ITEMS = 30
#: A question that ends with its answer, such as "Is it red? No" or "The cup is full [no]".
_WITH_ANSWER = re.compile(r"(.*\?)\s+(yes|no)\.?|(.*?)\s*[\[(](yes|no)[\])]", re.IGNORECASE | re.DOTALL)
_ANSWERS = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class ChecklistItem:
    """One of a case's own yes-or-no questions. It is stored as a line, with " [no]" behind it if that is right."""

    question: str
    #: The answer that a good edit gets.
    expects_yes: bool = True

    def __str__(self) -> str:
        return self.question if self.expects_yes else f"{self.question} [no]"

    @classmethod
    def read(cls, text: str) -> "ChecklistItem":
        """Read a line. Without an answer at its end, the right answer is yes."""
        match = _WITH_ANSWER.fullmatch(text.strip())
        if not match or not (match[1] or match[3]):
            return cls(text.strip())
        return cls(match[1] or match[3], _ANSWERS[(match[2] or match[4]).lower()])


def item_as_line(column: str, item: object) -> object:
    """Write an item that is an object with `question` and `answer` as a line. Any other is returned as it is."""
    if not isinstance(item, Mapping):
        return item

    values = {str(key).lower(): value for key, value in item.items()}
    question = values.get("question")
    answer = str(values.get("answer", "yes")).strip().rstrip(".").lower()
    if not isinstance(question, str) or not question.strip() or answer not in _ANSWERS:
        raise RefusalError(f"Each item of '{column}' needs a 'question', and an 'answer' of yes or no.")
    return f"{question} [{'yes' if _ANSWERS[answer] else 'no'}]"


@dataclass(frozen=True)
class Part:
    """One call to a judge about a case."""

    question: Question
    #: It counts this question's parts from 0.
    number: int = 0
    #: The index of the turn whose output is judged.
    turn: int = 0
    item: ChecklistItem | None = None

    def report(self, answers: Mapping[str, float], scale: Scale) -> dict[str, float]:
        """Turn the judge's answers into scores. A checklist's item gets the top score if it is answered rightly."""
        scores = self.question.report(answers)
        if self.item is None:
            return scores

        # An answer in the very middle of the scale says neither yes nor no, and so is never right.
        [(key, answer)] = scores.items()
        middle = (scale.low + scale.high) / 2
        is_right = answer > middle if self.item.expects_yes else answer < middle
        return {key: float(scale.high if is_right else scale.low)}


def parts_of(protocol: Protocol, extras: Mapping[str, Any], details: CaseDetails[Any] = NO_DETAILS) -> list[Part]:
    """List the calls about one case. A checklist and a target describe the end result, which is the last turn's."""
    turns = range(len(details.turns) or 1)

    parts = []
    for question in protocol.questions_for(extras, details):
        if question.checklist:
            items = map(ChecklistItem.read, extras[question.checklist.key])
            parts += [Part(question, number, turns[-1], item) for number, item in enumerate(items)]
        elif question.needs_picture == TARGET:
            parts.append(Part(question, 0, turns[-1]))
        else:
            parts += [Part(question, turn, turn) for turn in turns]
    return parts


def combine(scale: Scale, answered: Iterable[tuple[Part, Mapping[str, float]]]) -> dict[str, float]:
    """Make a case's scores, by the dimensions that are shown, from the judge's answers to all of its parts."""
    scores_by_dimension = defaultdict(list)
    for part, answers in answered:
        for key, score in part.report(answers, scale).items():
            scores_by_dimension[key].append(score)
    return {key: fmean(scores) for key, scores in scores_by_dimension.items()}
