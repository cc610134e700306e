"""The standard metrics that a protocol can name. `editrank.judges.metrics` computes them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StandardMetric:
    label: str
    #: The values that get the lowest and the highest score, unless a protocol gives its own.
    worst: float
    best: float
    #: Against the source, it leaves out the masked area, since that is meant to change.
    by_pixel: bool = False


#: It compares the output with the instruction, and not with a picture.
TEXT_METRIC = "clip_text"
METRICS = {
    "l1": StandardMetric("L1 distance", 1, 0, by_pixel=True),
    "psnr": StandardMetric("PSNR", 0, 50, by_pixel=True),
    "ssim": StandardMetric("SSIM", 0, 1, by_pixel=True),
    "clip": StandardMetric("SigLIP2 similarity", 0, 1),
    "dino": StandardMetric("DINOv2 similarity", 0, 1),
    TEXT_METRIC: StandardMetric("SigLIP2 similarity", -0.1, 0.2),
}


def metric_in_words(name: str, against: str) -> str:
    """Say what is measured, such as "SSIM against the source, outside any mask"."""
    standard = METRICS[name]
    if name == TEXT_METRIC:
        return f"{standard.label} to the instruction"

    outside = ", outside any mask" if standard.by_pixel and against == "source" else ""
    return f"{standard.label} against the {against}{outside}"
