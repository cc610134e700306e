"""What an owner declares about how an entry's outputs were made. Forms, tags, filters and exports follow this list.

Each declaration is answered yes, no or not at all, and "not stated" never counts as "no".
"""

from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leaderboard.models import Submission

#: The words for each answer.
ANSWERS = {True: "Yes", False: "No", None: "Not stated"}


@dataclass(frozen=True)
class Declaration:
    #: The submission's field, and its name in the API and in exports.
    key: str
    #: Names it in a list or a filter, where yes or no follows.
    label: str
    #: Names it inside a sentence.
    words: str
    #: Whether an owner has to answer it to publish.
    required: bool = False

    def answer(self, submission: "Submission") -> bool | None:
        """Yes, no, or None for not stated. One answer can settle another: no judge chooses among one output."""
        value = getattr(submission, self.key)
        if self.key == "tries":
            return value > 1 if value else submission.judge_picked or None
        if self.key == "judge_picked" and submission.tries == 1:
            return False
        return None if value is None else bool(value)

    def shown(self, submission: "Submission") -> str:
        """The answer in words."""
        if self.key == "tries" and self.answer(submission) and submission.tries:
            return f"Yes, {submission.tries:,}"
        return ANSWERS[self.answer(submission)]


DECLARATIONS = (
    Declaration("rewritten", "Instructions rewritten", "whether the instructions were rewritten", required=True),
    Declaration(
        "trained_on", "Trained on this benchmark", "whether the model was trained on this benchmark", required=True
    ),
    Declaration("tries", "Several outputs tried for each case", "how many outputs were tried for each case"),
    Declaration("judge_picked", "A judge chose among the outputs", "whether a judge chose among the outputs"),
)


def format_size(billions: Decimal | float) -> str:
    """Such as "7B" or "0.86B"."""
    return f"{Decimal(str(billions)).normalize():f}B"
