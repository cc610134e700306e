"""A case's own yes-or-no questions.

An item is stored as one line of text. That is the question, followed by " [no]" if the right answer is no.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from editrank.errors import RefusalError

MAX_ITEMS = 30
#: A question that ends with its answer, such as "Is it red? No" or "The cup is full [no]".
_WITH_ANSWER = re.compile(r"(.*\?)\s+(yes|no)\.?|(.*?)\s*[\[(](yes|no)[\])]", re.IGNORECASE | re.DOTALL)
_ANSWERS = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class ChecklistItem:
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
