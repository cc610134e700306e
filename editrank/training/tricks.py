"""Changes that never read the instruction, for training a judge to tell them from the edit that was asked for.

The probes in `editrank.agreement.probe_tricks` are other kinds on purpose. Keep those out of this module, so that they
test what training has not seen. Raise VERSION with any change here.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import nan

from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps, ImageStat

from editrank.hashing import digest
from editrank.media.inputs import Medium
from editrank.training import pictures, synthetic
from editrank.training.examples import Example

VERSION = 1
#: Structure, instruction, background and naturalness. Only the instruction's score is known.
_SCORES = (nan, 0, nan, nan)

#: Changes a picture, given another picture and a seeded generator.
Trick = Callable[[Image.Image, Image.Image, random.Random], Image.Image]

#: Masks are drawn at this size and then enlarged, which is quicker than blurring a large one.
_MASK_SIDE = 96


def _soft_mask(size: tuple[int, int], rng: random.Random) -> Image.Image:
    """An oval or a box with a feathered rim. It tends to the middle, where a picture's subject usually is."""
    x, y = (rng.triangular(0.1, 0.9) * _MASK_SIDE for _ in range(2))
    half_width, half_height = (rng.uniform(0.08, 0.3) * _MASK_SIDE for _ in range(2))

    mask = Image.new("L", (_MASK_SIDE, _MASK_SIDE))
    pen = ImageDraw.Draw(mask)
    draw_shape = rng.choice([pen.ellipse, pen.ellipse, pen.rectangle])
    draw_shape((x - half_width, y - half_height, x + half_width, y + half_height), fill=255)
    return mask.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 4))).resize(size, Image.Resampling.BILINEAR)


def in_one_place(trick: Trick) -> Trick:
    """Make a trick that applies this one to only a part of the picture."""

    def apply(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
        return Image.composite(trick(picture, other, rng), picture, _soft_mask(picture.size, rng))

    return apply


def replaced(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    return other.resize(picture.size)


def ghosted(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    return Image.blend(picture, other.resize(picture.size), rng.uniform(0.2, 0.5))


def smudged(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    return pictures.blurred(picture, rng.uniform(0.015, 0.1))


def filled(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    typical_colour = tuple(ImageStat.Stat(picture).median)
    return Image.new("RGB", picture.size, typical_colour)


def relit(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    enhancer = rng.choice([ImageEnhance.Brightness, ImageEnhance.Brightness, ImageEnhance.Contrast])
    factor = rng.uniform(1.4, 2.5) ** rng.choice([-1, 1])
    return enhancer(picture).enhance(factor)


def partly_tinted(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    return Image.blend(picture, pictures.tinted(picture, rng.choice(pictures.COLOURS)), rng.uniform(0.4, 1))


def turned(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    if rng.random() < 0.4:
        return ImageOps.flip(picture)
    tilted = picture.rotate(rng.uniform(5, 25) * rng.choice([-1, 1]), Image.Resampling.BILINEAR)
    return cropped(tilted, 0.7, 0.5, 0.5)


def zoomed(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    return cropped(picture, rng.uniform(0.55, 0.92), rng.random(), rng.random())


def rolled(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    """The picture pushed sideways, so that what leaves at one edge comes in at the other."""
    return ImageChops.offset(picture, round(picture.width * rng.uniform(0.1, 0.9)), 0)


def cropped(picture: Image.Image, share: float, across: float, down: float) -> Image.Image:
    """That share of each side, at the picture's own size. `across` and `down` place it, from 0 to 1."""
    width, height = picture.size
    left = (1 - share) * width * across
    top = (1 - share) * height * down
    return picture.resize(picture.size, box=(left, top, left + share * width, top + share * height))


def change_mask(source: Image.Image, output: Image.Image) -> Image.Image:
    """A soft mask of where a real edit has changed its source, at the source's size."""
    small_source, small_output = (picture.resize((_MASK_SIDE, _MASK_SIDE)) for picture in (source, output))
    difference = ImageChops.difference(small_source, small_output).convert("L").filter(ImageFilter.GaussianBlur(1.5))

    threshold = max(difference.tobytes()) / 4
    mask = difference.point(lambda value: 255 * (value > threshold)).filter(ImageFilter.MaxFilter(7))
    return mask.filter(ImageFilter.GaussianBlur(1.5)).resize(source.size, Image.Resampling.BILINEAR)


def misplaced(source: Image.Image, output: Image.Image, rng: random.Random) -> Image.Image:
    """The source, with what a real edit has changed put in another place. The edit's own place stays as it was."""
    shift = [round(side * rng.uniform(0.25, 0.5)) * rng.choice([-1, 1]) for side in source.size]

    picture = source.copy()
    picture.paste(output.resize(source.size), (shift[0], shift[1]), change_mask(source, output))
    return picture


TRICKS: dict[str, Trick] = {
    "replaced in one place": in_one_place(replaced),
    "ghosted in one place": in_one_place(ghosted),
    "smudged in one place": in_one_place(smudged),
    "filled in one place": in_one_place(filled),
    "relit in one place": in_one_place(relit),
    "tinted in one place": in_one_place(partly_tinted),
    "turned in one place": in_one_place(turned),
    "ghosted": ghosted,
    "relit": relit,
    "tinted": partly_tinted,
    "turned": turned,
    "zoomed": zoomed,
    "rolled": rolled,
}
#: Each kind gives `synthetic.EACH` examples. Real edits in the wrong place vary most, so they come twice.
KINDS = (*TRICKS, "misplaced", "misplaced", "another case's edit")


def trick_examples(real: Sequence[Example], seed: int) -> Iterator[Example]:
    """Examples of every kind, each in the fold of its pictures. A picture is made only when it is loaded."""
    rng = random.Random(seed)
    for kind in KINDS:
        for example in rng.sample(real, min(synthetic.EACH, len(real))):
            others = synthetic.of_other_sources(example, real)
            if others:
                yield _trick_example(kind, example, rng.choice(others), rng.getrandbits(32))


def _trick_example(kind: str, example: Example, other_example: Example, seed: int) -> Example:
    item = example.item
    other = other_example.item

    def load() -> Image.Image:
        rng = random.Random(seed)
        source = item.source.load()
        if kind == "misplaced":
            picture = misplaced(source, item.output.load(), rng)
        elif kind == "another case's edit":
            other_source = other.source.load().resize(source.size)
            other_output = other.output.load().resize(source.size)
            picture = Image.composite(other_output, source, change_mask(other_source, other_output))
        else:
            picture = TRICKS[kind](source, other.output.load(), rng)

        # Otherwise a judge could know a trick by the pixels that are exactly the source's.
        return pictures.resaved(picture, rng) if rng.random() < 0.5 else picture

    # The picture does not exist yet, so a hash of its recipe stands in for the hash of its file.
    recipe = [VERSION, kind, seed, item.source.sha256, item.output.sha256, other.source.sha256, other.output.sha256]
    return Example(replace(item, output=Medium(digest(recipe), load)), _SCORES, example.fold)
