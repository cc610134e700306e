"""Our own prompt, built from a protocol's rubric, for models that were not trained as judges."""

from dataclasses import dataclass

from benchmarks.protocols.base import Dimension, Protocol, Scale

OPENING = "The first picture is the original. The second is an edit of it. The request was: {instruction}\n"
ASK = "{asks} Give a score from {low} ({worst}) to {high} ({best})."
#: We start the model's answer for it, so that its next token is the score.
LEAD = " Score: "


@dataclass(frozen=True)
class RubricPrompt:
    """Each dimension is asked apart after one shared opening, so that no score is copied from another."""

    def serves(self, protocol: Protocol) -> bool:
        return 0 <= protocol.scale.low < protocol.scale.high <= 9  # every score is one token

    def describe(self, protocol: Protocol) -> dict[str, object]:
        asks = {dimension.key: self.ask(dimension, protocol.scale) for dimension in protocol.dimensions}
        return {"prompt": {"opening": OPENING, "asks": asks, "lead": LEAD}, "readout": "mean"}

    def opening(self, instruction: str) -> str:
        return OPENING.format(instruction=instruction)

    def ask(self, dimension: Dimension, scale: Scale) -> str:
        return ASK.format(
            asks=dimension.asks, low=scale.low, worst=dimension.worst, high=scale.high, best=dimension.best
        )
