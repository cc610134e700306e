"""The standard pixel and embedding metrics, for the dimensions of a protocol that name one.

They are computed beside whichever judge a board has. The judge `metrics` is for protocols that have nothing else.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from editrank.judges.base import Backend, JudgeKind, Outcome, Request, Scored
from editrank.judges.lite import DINO, SIGLIP
from editrank.progress import Progress
from editrank.protocols.base import MASK, METRICS, TARGET, TEXT_METRIC, Protocol, metric_in_words

#: Raise it with any change that can alter a metric's value.
METRICS_VERSION = 1
_WEIGHTS = {"clip": SIGLIP, TEXT_METRIC: SIGLIP, "dino": DINO}

#: PSNR is infinite for equal pictures, and stops here.
HIGHEST_PSNR = 100.0
#: A larger picture is reduced to this side, which bounds the memory that SSIM takes.
LONGEST_SIDE = 2048
#: SSIM's Gaussian window, and the constants that keep its two fractions stable, from Wang and others (2004).
_WINDOW = 11
_SIGMA = 1.5
_C1 = 0.01**2
_C2 = 0.03**2
_OF_EQUAL_PICTURES = {"l1": 0.0, "psnr": HIGHEST_PSNR, "ssim": 1.0}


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
        return compare(name, other, output, mask.load() if mask else None)

    from editrank.judges.metrics import embeddings  # this imports torch

    if name == TEXT_METRIC:
        return embeddings.text_similarity(request.instruction, output)
    return embeddings.picture_similarity(name, other, output)


def compare(name: str, original: Image.Image, output: Image.Image, mask: Image.Image | None) -> float:
    """Compute a metric on values from 0 to 1, at the original's size. White in `mask` marks what is left out."""
    size = _working_size(original)
    before = np.asarray(original.resize(size, Image.Resampling.BICUBIC)) / 255
    after = np.asarray(output.resize(size, Image.Resampling.BICUBIC)) / 255

    counted = np.ones(before.shape[:2], bool)
    if mask is not None:
        counted = np.asarray(mask.convert("L").resize(size, Image.Resampling.NEAREST)) < 128

    # SSIM looks at each pixel's neighbours, so a change inside the mask would otherwise count along its rim.
    after[~counted] = before[~counted]
    if np.array_equal(before, after):
        return _OF_EQUAL_PICTURES[name]

    if name == "l1":
        return float(np.abs(before[counted] - after[counted]).mean())
    if name == "psnr":
        squared_error = np.mean((before[counted] - after[counted]) ** 2)
        return min(HIGHEST_PSNR, float(10 * np.log10(1 / squared_error)))

    by_pixel = np.dstack([_ssim_map(before[..., channel], after[..., channel]) for channel in range(3)])
    return float(by_pixel[_without_rim(counted)].mean())


def _ssim_map(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return SSIM at each pixel of one channel. The values are scikit-image's, which the light install lacks."""
    from scipy.ndimage import gaussian_filter  # It is slow to import, and the web process never needs it.

    local_mean = partial(gaussian_filter, sigma=_SIGMA, radius=_WINDOW // 2)
    first_mean = local_mean(first)
    second_mean = local_mean(second)
    first_variance = local_mean(first * first) - first_mean * first_mean
    second_variance = local_mean(second * second) - second_mean * second_mean
    covariance = local_mean(first * second) - first_mean * second_mean

    numerator = (2 * first_mean * second_mean + _C1) * (2 * covariance + _C2)
    denominator = (first_mean**2 + second_mean**2 + _C1) * (first_variance + second_variance + _C2)
    return np.asarray(numerator / denominator)


def _working_size(picture: Image.Image) -> tuple[int, int]:
    factor = min(1, LONGEST_SIDE / max(picture.size))
    return max(_WINDOW, round(picture.width * factor)), max(_WINDOW, round(picture.height * factor))


def _without_rim(counted: np.ndarray) -> np.ndarray:
    """Leave out the pixels whose window reaches past the picture's edge, as scikit-image's own mean does."""
    rim = _WINDOW // 2
    inner = np.zeros_like(counted)
    inner[rim:-rim, rim:-rim] = counted[rim:-rim, rim:-rim]
    return inner if inner.any() else counted


@dataclass(frozen=True)
class MetricsJudge:
    """A judge with no model to load, which is therefore its own spec."""

    batch_size = 16

    def describe(self, protocol: Protocol) -> dict[str, object]:
        return {"backend": "metrics"}

    def load(self, progress: Progress) -> Backend:
        return self

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        return [measure(request) for request in requests]


JUDGES = {
    "metrics": JudgeKind(
        "No AI judge, but only formulas such as SSIM. It is for benchmarks whose dimensions are all such metrics.",
        lambda options: MetricsJudge(),
        limits=("A metric says how alike two pictures are, and not whether an edit is good.",),
        sees_pictures=True,
        only_metrics=True,
    )
}
