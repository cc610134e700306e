"""Copies of a picture and subtle edits of it, each as a source and an output."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont

from tests.support.files import encoded


def compressed(picture, kind="JPEG", quality=75):
    return Image.open(io.BytesIO(encoded(picture, kind, quality=quality))).convert("RGB")


def scaled(picture, factor, method=Image.Resampling.LANCZOS):
    return picture.resize((round(picture.width * factor), round(picture.height * factor)), method)


def plus(picture, levels):
    return Image.fromarray(np.clip(np.asarray(picture, float) + levels, 0, 255).round().astype(np.uint8))


def noisy(picture, deviation):
    return plus(picture, np.random.default_rng(0).normal(0, deviation, (picture.height, picture.width, 3)))


def with_sign(picture, text):
    signed = picture.copy()
    left, top = picture.width // 3, picture.height // 3
    draw = ImageDraw.Draw(signed)
    draw.rectangle((left - 3, top - 3, left + 24, top + 18), "white")
    draw.text((left, top), text, "black", ImageFont.load_default(12))
    return signed


def with_spot(picture):
    levels = np.zeros((picture.height, picture.width, 3))
    spot = np.s_[101:109, 83:91]
    levels[spot] = 30 if np.asarray(picture)[spot].mean() < 128 else -30
    return plus(picture, levels)


COPIES = {
    "JPEG, quality 95": lambda one: (one, compressed(one, quality=95)),
    "JPEG, quality 75": lambda one: (one, compressed(one)),
    "JPEG, quality 78": lambda one: (one, compressed(one, quality=78)),  # Only the limits can catch this one.
    "WebP, quality 75": lambda one: (one, compressed(one, "WEBP")),
    "twice the size": lambda one: (one, scaled(one, 2)),
    "half the size, as JPEG": lambda one: (one, compressed(scaled(one, 0.5, Image.Resampling.BICUBIC))),
    "resized without filtering": lambda one: (one, scaled(one, 0.7, Image.Resampling.NEAREST)),
    "JPEG, quality 30": lambda one: (one, compressed(one, quality=30)),
}
EDITS = {
    "a digit of 12 pixels changed": lambda one: (with_sign(one, "26"), with_sign(one, "28")),
    "a faint spot of 8 pixels removed": lambda one: (with_spot(one), one),
    "a blur of 1 pixel removed": lambda one: (one.filter(ImageFilter.GaussianBlur(1)), one),
    "noise of 5 levels removed": lambda one: (noisy(one, 5), one),
    "noise of 10 levels removed, as JPEG": lambda one: (noisy(one, 10), compressed(one)),
    "JPEG's artefacts removed": lambda one: (compressed(one, quality=30), one),
    "upscaled with real detail": lambda one: (scaled(one, 0.5), one),
    "sharpened by 50%": lambda one: (one, one.filter(ImageFilter.UnsharpMask(1, 50, 0))),
    "3 levels warmer": lambda one: (one, plus(one, [3, 0, -3])),
    "3% brighter": lambda one: (one, ImageEnhance.Brightness(one).enhance(1.03)),
    "5% more contrast": lambda one: (one, ImageEnhance.Contrast(one).enhance(1.05)),
    "10% more saturation": lambda one: (one, ImageEnhance.Color(one).enhance(1.1)),
}
