"""Our own prompt, built from a protocol's rubric, for models that were not trained as judges."""

from dataclasses import dataclass

from benchmarks.protocols.base import Protocol, Question
from judging.backends.base import Request

EDIT = "The first {noun} is the original. The second is an edit of it. The request was: {{instruction}}\n"
PAIR = (
    "The first {noun} is the original. The second and third are its edits A and B. The request was: {{instruction}}\n"
)
ALONE = "This {noun} was made by an editing program.\n"
#: We start the model's answer for it, so that its next token is the score.
LEAD = " Score: "


@dataclass(frozen=True)
class RubricPrompt:
    """Each dimension is asked apart after one shared opening, so that no score is copied from another."""

    def describe(self, protocol: Protocol) -> dict[str, object]:
        asks = {dimension.key: dimension.wording(protocol.scale) for dimension in protocol.asked}
        openings = {question.key: _template(protocol, question) for question in protocol.questions}
        opening = openings if len(openings) > 1 else openings[protocol.questions[0].key]
        return {"prompt": {"opening": opening, "asks": asks, "lead": LEAD}, "readout": "mean"}

    def opening(self, request: Request) -> str:
        needed = request.context[request.question.needs.key] if request.question.needs else ""
        facts = "".join(f"\n- {item}" for item in needed) if isinstance(needed, list) else f" {needed}"
        return _template(request.protocol, request.question).format(instruction=request.instruction, facts=facts)


def _template(protocol: Protocol, question: Question) -> str:
    start = PAIR if question.of_pair else EDIT if question.sees_task else ALONE
    return start.format(noun=protocol.medium.noun) + (f"{question.needs.label}:{{facts}}\n" if question.needs else "")
