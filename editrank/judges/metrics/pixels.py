"""L1, PSNR and SSIM between two pictures, leaving out a masked area."""

import numpy as np
from PIL import Image

#: PSNR is infinite for equal pictures, and stops here.
HIGHEST_PSNR = 100.0
#: A larger picture is reduced to this side, which bounds the memory that SSIM takes.
LONGEST_SIDE = 2048
#: The side of SSIM's Gaussian window, with the sigma of 1.5 from Wang and others (2004).
_WINDOW = 11
_OF_EQUAL_PICTURES = {"l1": 0.0, "psnr": HIGHEST_PSNR, "ssim": 1.0}


def compare(name: str, original: Image.Image, output: Image.Image, mask: Image.Image | None) -> float:
    """Compute a metric on values from 0 to 1, at the original's size. White in `mask` marks what is left out."""
    from skimage import metrics  # It is slow to import, and the web process never needs it.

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
        psnr = metrics.peak_signal_noise_ratio(before[counted], after[counted], data_range=1)  # type: ignore[no-untyped-call]
        return min(HIGHEST_PSNR, float(psnr))

    _, by_pixel = metrics.structural_similarity(  # type: ignore[no-untyped-call]
        before, after, data_range=1, channel_axis=2, gaussian_weights=True, use_sample_covariance=False, full=True
    )
    return float(by_pixel[_without_rim(counted)].mean())


def _working_size(picture: Image.Image) -> tuple[int, int]:
    factor = min(1, LONGEST_SIDE / max(picture.size))
    return max(_WINDOW, round(picture.width * factor)), max(_WINDOW, round(picture.height * factor))


def _without_rim(counted: np.ndarray) -> np.ndarray:
    """Leave out the pixels whose window reaches past the picture's edge, as scikit-image's own mean does."""
    rim = _WINDOW // 2
    inner = np.zeros_like(counted)
    inner[rim:-rim, rim:-rim] = counted[rim:-rim, rim:-rim]
    return inner if inner.any() else counted
