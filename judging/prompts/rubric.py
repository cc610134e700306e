"""Our own prompt, built from a protocol's rubric, for models that were not trained as judges."""

from collections.abc import Callable, Mapping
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
JSON_ASK = (
    "Rate it on each line below.\n{lines}\n"
    "Answer with one JSON object and nothing else, with a whole number for each key: {shape}"
)
WHY = "You rated it like this.\n{lines}\nIn two or three sentences, say what you see that led to these scores."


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


@dataclass(frozen=True)
class JsonPrompt:
    """The same rubric in one message, for a judge whose written reply is read."""

    readout: str

    def describe(self, protocol: Protocol) -> dict[str, object]:
        texts = {one.key: _template(protocol, one) + _json_ask(protocol, one) for one in protocol.questions}
        return {"prompt": texts, "readout": self.readout}

    def writer(self) -> Callable[[Request], str]:
        return lambda request: RubricPrompt().opening(request) + _json_ask(request.protocol, request.question)


def explanation_prompt(request: Request, scores: Mapping[str, float]) -> str:
    """Asks for the reasons of scores that stand already."""
    lines = (
        f"- {one.asks} {scores[one.key]:.1f} on a scale of {request.protocol.scale}"
        for one in request.question.dimensions
    )
    return RubricPrompt().opening(request) + WHY.format(lines="\n".join(lines))


def _json_ask(protocol: Protocol, question: Question) -> str:
    lines = "\n".join(f"- {one.key}: {one.wording(protocol.scale)}" for one in question.dimensions)
    return JSON_ASK.format(lines=lines, shape="{" + ", ".join(f'"{key}": <score>' for key in question.keys) + "}")


def _template(protocol: Protocol, question: Question) -> str:
    start = PAIR if question.of_pair else EDIT if question.sees_task else ALONE
    return start.format(noun=protocol.medium.noun) + (f"{question.needs.label}:{{facts}}\n" if question.needs else "")
