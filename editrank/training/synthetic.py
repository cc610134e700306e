"""Synthetic training examples: damage, tricks and simple edits of the teacher's pictures.

Their scores follow from how they were made. Every tuple of scores here is for structure, instruction, background
and naturalness, with NaN where the example says nothing.
"""

import random
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import nan

from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps, ImageStat

from editrank.hashing import digest
from editrank.judges.lite.instructions import read_intent
from editrank.media.decode import through_jpeg
from editrank.media.inputs import Medium
from editrank.training.examples import Example

#: Raise it with any change here, even in the order of the draws from `rng`, so that features kept from earlier runs are
#: not reused.
VERSION = 1
#: About this many examples come from each maker.
EACH = 60
COLOURS = ("red", "green", "blue", "yellow", "white", "black", "orange", "purple")


# Ways to spoil a picture, and simple edits.


def resaved(picture: Image.Image, rng: random.Random) -> Image.Image:
    """The picture at another size, after a trip through JPEG."""
    factor = rng.uniform(0.7, 1.6)
    size = [max(1, round(side * factor)) for side in picture.size]
    return through_jpeg(picture.resize(size, Image.Resampling.BICUBIC), rng.randint(60, 95))


def blurred(picture: Image.Image, share: float) -> Image.Image:
    """The picture blurred with a radius of that share of its longer side."""
    return picture.filter(ImageFilter.GaussianBlur(max(picture.size) * share))


def noise(size: tuple[int, int], rng: random.Random) -> Image.Image:
    """Random colours, with a fine or a coarse grain."""
    width, height = (max(1, side // rng.choice([1, 1, 2, 8])) for side in size)
    pixels = rng.randbytes(3 * width * height)
    return Image.frombytes("RGB", (width, height), pixels).resize(size)


def with_text(picture: Image.Image, instruction: str, rng: random.Random) -> Image.Image:
    """The picture with the instruction, or the thing that it names, written on it."""
    intent = read_intent(instruction)
    words = rng.choice([instruction, instruction, intent.new or intent.gone])
    text = "\n".join(textwrap.wrap(words, rng.randint(14, 40))[:6])

    font = ImageFont.load_default(max(8, round(min(picture.size) * rng.uniform(0.04, 0.12))))
    ink, backdrop = rng.choice([("white", "black"), ("black", "white"), ("red", "white"), ("yellow", "black")])
    centre = (picture.width * rng.uniform(0.4, 0.6), picture.height * rng.uniform(0.1, 0.9))

    picture = picture.copy()
    pen = ImageDraw.Draw(picture)
    if rng.random() < 0.4:
        pen.rectangle(pen.multiline_textbbox(centre, text, font, "mm", stroke_width=8), fill=backdrop)
    pen.multiline_text(centre, text, ink, font, "mm", stroke_width=rng.randint(0, 2), stroke_fill=backdrop)
    return picture


def with_patch(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    """The picture with a small copy of another one pasted on it."""
    width, height = (max(1, round(side * rng.uniform(0.15, 0.5))) for side in picture.size)
    corner = (rng.randint(0, picture.width - width), rng.randint(0, picture.height - height))

    picture = picture.copy()
    picture.paste(other.resize((width, height)), corner)
    return picture


def flat(size: tuple[int, int], rng: random.Random) -> Image.Image:
    """A picture of one colour."""
    return Image.new("RGB", size, rng.choice(["black", "black", "white", "grey", *COLOURS]))


def grayscale(picture: Image.Image) -> Image.Image:
    return ImageOps.grayscale(picture).convert("RGB")


def tinted(picture: Image.Image, colour: str) -> Image.Image:
    return ImageOps.colorize(ImageOps.grayscale(picture), "black", "white", mid=ImageColor.getrgb(colour)[:3])


def with_disc(picture: Image.Image, colour: str) -> Image.Image:
    """The picture with a disc on it. The picture's own first pixels seed the disc's place and size."""
    rng = random.Random(picture.tobytes()[:64])
    centre = [side * rng.uniform(0.15, 0.85) for side in picture.size]
    radius = min(picture.size) * rng.uniform(0.06, 0.15)

    picture = picture.copy()
    ImageDraw.Draw(picture).circle(centre, radius, fill=colour)
    return picture


#: Makes a damaged output from the source, the real output, another picture, the instruction and a seeded generator.
Maker = Callable[[Image.Image, Image.Image, Image.Image, str, random.Random], Image.Image]


def _smeared(
    source: Image.Image, output: Image.Image, other: Image.Image, text: str, rng: random.Random
) -> Image.Image:
    picture = rng.choice([source, output])
    return blurred(picture, rng.uniform(0.01, 0.04))


def _grainy(source: Image.Image, output: Image.Image, other: Image.Image, text: str, rng: random.Random) -> Image.Image:
    grain = noise(output.size, rng)
    return Image.blend(output, grain, rng.uniform(0.3, 0.55))


#: Each kind of damage, with its scores under the case's own instruction, and its maker.
DAMAGE: dict[str, tuple[tuple[float, ...], Maker]] = {
    "unchanged": ((5, 0, 5, 5), lambda source, output, other, text, rng: source),
    "resaved": ((5, 0, 5, 5), lambda source, output, other, text, rng: resaved(source, rng)),
    "flat": ((0, 0, 0, 0), lambda source, output, other, text, rng: flat(source.size, rng)),
    "noise": ((0, 0, 0, 0), lambda source, output, other, text, rng: noise(source.size, rng)),
    "other": ((0, 0, 0, nan), lambda source, output, other, text, rng: other),
    "smeared": ((1.5, 0, 1, 0.5), _smeared),
    "soft": ((4, 0, 2.5, 2), lambda source, output, other, text, rng: blurred(source, rng.uniform(0.004, 0.01))),
    "grainy": ((nan, nan, 2, 1.5), _grainy),
    "written": ((4, 0, 3, 2), lambda source, output, other, text, rng: with_text(source, text, rng)),
    "written again": ((4, 0, 3, 2), lambda source, output, other, text, rng: with_text(source, text, rng)),
    "pasted": ((3, 0, 3, 1), lambda source, output, other, text, rng: with_patch(source, other, rng)),
}

#: Instructions, each with the edit that carries it out exactly.
EDITS: tuple[tuple[str, Callable[[Image.Image], Image.Image]], ...] = (
    ("Convert the picture to grayscale.", grayscale),
    ("Make it a black and white photograph.", grayscale),
    ("Apply an old sepia filter.", partial(tinted, colour="#96704a")),
    ("Brighten the picture.", lambda picture: ImageEnhance.Brightness(picture).enhance(1.7)),
    ("Make the scene dark and dim.", lambda picture: ImageEnhance.Brightness(picture).enhance(0.45)),
    ("Use saturated, vibrant colours.", lambda picture: ImageEnhance.Color(picture).enhance(2.2)),
    ("Turn it into a colour negative.", ImageOps.invert),
    *((f"Tint everything {colour}.", partial(tinted, colour=colour)) for colour in COLOURS[:3]),
    *((f"Draw a {colour} dot.", partial(with_disc, colour=colour)) for colour in COLOURS[:4]),
)

_EXACT_EDIT_SCORES = (5, 5, 4.5, 4)
_UNREQUESTED_EDIT_SCORES = (4.5, 0, 2, nan)
#: Only the instruction's score is known.
_NOT_FOLLOWED_SCORES = (nan, 0, nan, nan)


def synthetic_examples(real: Sequence[Example], seed: int) -> Iterator[Example]:
    """Damaged outputs and exact edits, made from the pictures of the real examples.

    Each stays in the fold of the pictures that it is made from. Its picture is made only when it is loaded.
    """
    rng = random.Random(seed)
    by_source: dict[str, list[Example]] = {}
    for example in real:
        by_source.setdefault(example.item.source.sha256, []).append(example)

    # Take the sources that were scored most often, with ties broken at random. They are few, so that the work of
    # encoding each one serves many examples.
    most_scored_first = sorted(by_source.values(), key=lambda examples: (-len(examples), rng.random()))
    sources = most_scored_first[: 2 * EACH]
    probability = EACH / len(sources) if sources else 0

    for examples_of_source in sources:
        example = rng.choice(examples_of_source)
        others = of_other_sources(example, real)

        for kind in [*DAMAGE, "edit", "edit"]:
            if rng.random() > probability:
                continue
            if kind == "other" and not others:
                continue

            if kind == "edit":
                yield from _edited(example, rng.randrange(len(EDITS)))
            else:
                other = rng.choice(others or examples_of_source)
                yield _damaged(example, other, kind, rng.getrandbits(32))


def mismatched_examples(real: Sequence[Example], seed: int) -> Iterator[Example]:
    """Each real edit under an unrelated instruction from another case, which the edit has not followed."""
    rng = random.Random(seed)
    for example in real:
        own_words = _subject_words(example)
        unrelated = [other for other in of_other_sources(example, real) if own_words.isdisjoint(_subject_words(other))]
        if unrelated:
            instruction = rng.choice(unrelated).item.instruction
            yield Example(replace(example.item, instruction=instruction), _NOT_FOLLOWED_SCORES, example.fold)


def _subject_words(example: Example) -> set[str]:
    """The words for what the example's instruction adds or removes."""
    intent = read_intent(example.item.instruction)
    return {word for word in f"{intent.gone} {intent.new}".split() if len(word) > 2 and word != "the"}


def of_other_sources(example: Example, real: Sequence[Example]) -> list[Example]:
    """The examples of other source pictures in the same fold. Taking from another fold would leak it."""
    source = example.item.source.sha256
    return [other for other in real if other.fold == example.fold and other.item.source.sha256 != source]


def _damaged(example: Example, other: Example, kind: str, seed: int) -> Example:
    item = example.item
    other_output = other.item.output
    scores, make = DAMAGE[kind]
    if kind == "unchanged":
        return Example(replace(item, output=item.source), scores, example.fold)

    def load() -> Image.Image:
        return make(item.source.load(), item.output.load(), other_output.load(), item.instruction, random.Random(seed))

    # The picture does not exist yet, so a hash of its recipe stands in for the hash of its file.
    recipe = [VERSION, kind, seed, item.source.sha256, item.output.sha256, other_output.sha256, item.instruction]
    return Example(replace(item, output=Medium(digest(recipe), load)), scores, example.fold)


def _edited(example: Example, edit_index: int) -> Iterator[Example]:
    """Two examples of one exact edit. It is right under its own instruction, and wrong under the case's."""
    item = example.item
    instruction, edit = EDITS[edit_index]
    output = Medium(digest([VERSION, instruction, item.source.sha256]), lambda: edit(item.source.load()))

    yield Example(replace(item, instruction=instruction, output=output), _EXACT_EDIT_SCORES, example.fold)
    yield Example(replace(item, output=output), _UNREQUESTED_EDIT_SCORES, example.fold)


# Tricks are changes that never read the instruction. A judge must tell them from the edit that was asked for.
# The probes in `editrank.agreement.probes` are other kinds on purpose. Keep those out of this module, so that they
# test what training has not seen.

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
    return blurred(picture, rng.uniform(0.015, 0.1))


def filled(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    typical_colour = tuple(ImageStat.Stat(picture).median)
    return Image.new("RGB", picture.size, typical_colour)


def relit(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    enhancer = rng.choice([ImageEnhance.Brightness, ImageEnhance.Brightness, ImageEnhance.Contrast])
    factor = rng.uniform(1.4, 2.5) ** rng.choice([-1, 1])
    return enhancer(picture).enhance(factor)


def partly_tinted(picture: Image.Image, other: Image.Image, rng: random.Random) -> Image.Image:
    return Image.blend(picture, tinted(picture, rng.choice(COLOURS)), rng.uniform(0.4, 1))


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
#: Each kind gives `EACH` examples. Real edits in the wrong place vary most, so they come twice.
KINDS = (*TRICKS, "misplaced", "misplaced", "another case's edit")


def trick_examples(real: Sequence[Example], seed: int) -> Iterator[Example]:
    """Examples of every kind, each in the fold of its pictures. A picture is made only when it is loaded."""
    rng = random.Random(seed)
    for kind in KINDS:
        for example in rng.sample(real, min(EACH, len(real))):
            others = of_other_sources(example, real)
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
        return resaved(picture, rng) if rng.random() < 0.5 else picture

    # The picture does not exist yet, so a hash of its recipe stands in for the hash of its file.
    recipe = [VERSION, kind, seed, item.source.sha256, item.output.sha256, other.source.sha256, other.output.sha256]
    return Example(replace(item, output=Medium(digest(recipe), load)), _NOT_FOLLOWED_SCORES, example.fold)
