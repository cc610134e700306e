"""The standard pixel and embedding metrics, for the dimensions of a protocol that name one.

They are computed beside whichever judge a board has. The judge `metrics` is for protocols that have nothing else.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from editrank.judges.base import Backend, JudgeKind, Outcome, Progress, Request, Scored
from editrank.judges.lite import DINO, SIGLIP
from editrank.judges.metrics import pixels
from editrank.protocols.base import Protocol
from editrank.protocols.details import MASK, TARGET
from editrank.protocols.metrics import METRICS, TEXT_METRIC, metric_in_words

#: Raise it with any change that can alter a metric's value.
METRICS_VERSION = 1
_WEIGHTS = {"clip": SIGLIP, TEXT_METRIC: SIGLIP, "dino": DINO}


def describe_metrics(protocol: Protocol) -> dict[str, object]:
    """Return the metrics' part of a fingerprint. It is empty for a protocol without any."""
    names = {question.metric.name for question in protocol.questions if question.metric}
    if not names:
        return {}
    return {"metrics": {"version": METRICS_VERSION, "weights": {name: _WEIGHTS.get(name) for name in sorted(names)}}}


def measure(request: Request) -> Scored:
    """Answer a question that is a metric. The reply holds the raw value."""
    metric = request.question.metric
    assert metric is not None

    value = _raw_value(metric.name, metric.against, request)
    score = round(metric.score(value, request.protocol.scale), 6)
    reply = f"{metric_in_words(metric.name, metric.against)}: {value:.4f}"
    return Scored(dict.fromkeys(request.question.keys, score), reply)


def _raw_value(name: str, against: str, request: Request) -> float:
    further_pictures = dict(request.pictures)
    output = request.outputs[0].load()
    other = (further_pictures[TARGET] if against == TARGET else request.source).load()

    if METRICS[name].by_pixel:
        mask = further_pictures.get(MASK)
        return pixels.compare(name, other, output, mask.load() if mask else None)

    from editrank.judges.metrics import embeddings  # this imports torch

    if name == TEXT_METRIC:
        return embeddings.text_similarity(request.instruction, output)
    return embeddings.picture_similarity(name, other, output)


class MetricsJudge:
    """A backend with no model of its own."""

    batch_size = 16

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        return [measure(request) for request in requests]


@dataclass(frozen=True)
class MetricsSpec:
    def describe(self, protocol: Protocol) -> dict[str, object]:
        return {"backend": "metrics"}

    def load(self, progress: Progress) -> Backend:
        return MetricsJudge()


JUDGES = {
    "metrics": JudgeKind(
        "No AI judge, but only formulas such as SSIM. It is for benchmarks whose dimensions are all such metrics.",
        lambda options: MetricsSpec(),
        limits=("A metric says how alike two pictures are, and not whether an edit is good.",),
        sees_pictures=True,
        only_metrics=True,
    )
}
