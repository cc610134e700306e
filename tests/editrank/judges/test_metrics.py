"""The standard metrics, against scikit-image's own results and on real encoders."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from skimage import data, metrics

import editrank
from editrank.judges.metrics import compare
from tests.support.files import noise
from tests.support.rich_cases import left_half_white


def load(tmp_path, *dimensions):
    lines = [f"  - {{key: {name}, {rest}}}" for name, rest in dimensions]
    path = tmp_path / "protocol.yaml"
    path.write_text("\n".join(["name: Metrics", "scale: {low: 0, high: 100}", "dimensions:", *lines]))
    return editrank.load_judge("metrics", str(path))


@given(st.integers(0, 1000))
def test_without_a_mask_the_values_are_scikit_images(seed):
    source = noise(seed)
    output = source.filter(ImageFilter.BLUR)
    before, after = np.asarray(source), np.asarray(output)

    ssim = metrics.structural_similarity(
        before, after, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
    )
    assert compare("ssim", source, output, None) == pytest.approx(ssim)
    assert compare("psnr", source, output, None) == pytest.approx(metrics.peak_signal_noise_ratio(before, after))
    assert compare("l1", source, output, None) == pytest.approx(np.abs(before / 255 - after / 255).mean())


def test_a_change_counts_only_outside_the_mask(tmp_path):
    judge = load(tmp_path, ("l1", "metric: l1"), ("psnr", "metric: psnr"), ("ssim", "metric: ssim"))
    grey = Image.new("RGB", (48, 32), (102, 102, 102))
    inside = Image.composite(noise(), grey, left_half_white())
    everywhere = Image.composite(noise(), Image.new("RGB", grey.size, (153, 153, 153)), left_half_white())

    assert judge.score(grey, inside, "Edit.", mask=left_half_white()).overall == 100
    assert judge.score(grey, inside, "Edit.").overall < 80
    scores = judge.score(grey, everywhere, "Edit.", mask=left_half_white()).dimensions
    assert (scores["l1"], scores["psnr"]) == pytest.approx((80, 2 * 13.9794), abs=1e-3)


@pytest.mark.weights
@pytest.mark.slow
def test_embeddings_find_the_same_subject_and_the_named_one(tmp_path):
    dimensions = [("text", "metric: clip_text"), ("clip", "metric: clip"), ("dino", "metric: dino, against: target")]
    judge = load(tmp_path, *dimensions)
    cat, coffee = Image.fromarray(data.chelsea()), Image.fromarray(data.coffee())

    near = judge.score(cat, cat.transpose(Image.Transpose.FLIP_LEFT_RIGHT), "a photo of a cat", target=cat).dimensions
    far = judge.score(cat, coffee, "a photo of a cat", target=cat).dimensions
    assert all(near[key] > far[key] + 15 for key in ("text", "clip", "dino"))
    assert min(near["clip"], near["dino"]) > 90
