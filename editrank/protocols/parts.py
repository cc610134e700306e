"""Splitting the judging of a case into calls, and putting their answers together again.

A question is usually one call. In a case of several turns it is one for each turn, and a checklist is one for each
item. Each of those is a part, and a dimension's score is the mean over its parts.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from editrank.protocols.base import Protocol, Question, Scale
from editrank.protocols.checklists import ChecklistItem
from editrank.protocols.details import NO_DETAILS, TARGET, CaseDetails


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
