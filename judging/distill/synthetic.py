"""Damage and simple edits of the teacher's pictures, with scores that follow from how they were made."""

import io
import random
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import nan

from PIL import Image, ImageColor, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from benchmarks.hashing import digest
from judging.backends.base import Medium
from judging.backends.lite.intent import read_intent
from judging.distill.examples import Example

#: Raise it when a maker changes, so that measures kept from earlier runs are not reused.
VERSION = 1
#: Examples made by each maker.
EACH = 60
_COLOURS = ("red", "green", "blue", "yellow", "white", "black", "orange", "purple")

#: From the source, the real output, another picture, the instruction and a seeded chance.
Maker = Callable[[Image.Image, Image.Image, Image.Image, str, random.Random], Image.Image]


def _resaved(picture: Image.Image, chance: random.Random) -> Image.Image:
    factor, file = chance.uniform(0.7, 1.6), io.BytesIO()
    picture = picture.resize([max(1, round(side * factor)) for side in picture.size], Image.Resampling.BICUBIC)
    picture.save(file, "JPEG", quality=chance.randint(60, 95))
    return Image.open(file).convert("RGB")


def _blurred(picture: Image.Image, share: float) -> Image.Image:
    return picture.filter(ImageFilter.GaussianBlur(max(picture.size) * share))


def _noise(size: tuple[int, int], chance: random.Random) -> Image.Image:
    width, height = (max(1, side // chance.choice([1, 1, 2, 8])) for side in size)
    return Image.frombytes("RGB", (width, height), chance.randbytes(3 * width * height)).resize(size)


def _written(picture: Image.Image, instruction: str, chance: random.Random) -> Image.Image:
    intent = read_intent(instruction)
    words = chance.choice([instruction, instruction, intent.new or intent.gone])
    text = "\n".join(textwrap.wrap(words, chance.randint(14, 40))[:6])
    font = ImageFont.load_default(max(8, round(min(picture.size) * chance.uniform(0.04, 0.12))))
    ink, ground = chance.choice([("white", "black"), ("black", "white"), ("red", "white"), ("yellow", "black")])
    picture, place = (
        picture.copy(),
        (picture.width * chance.uniform(0.4, 0.6), picture.height * chance.uniform(0.1, 0.9)),
    )
    pen = ImageDraw.Draw(picture)
    if chance.random() < 0.4:
        pen.rectangle(pen.multiline_textbbox(place, text, font, "mm", stroke_width=8), fill=ground)
    pen.multiline_text(place, text, ink, font, "mm", stroke_width=chance.randint(0, 2), stroke_fill=ground)
    return picture


def _pasted(picture: Image.Image, other: Image.Image, chance: random.Random) -> Image.Image:
    width, height = (max(1, round(side * chance.uniform(0.15, 0.5))) for side in picture.size)
    picture = picture.copy()
    corner = (chance.randint(0, picture.width - width), chance.randint(0, picture.height - height))
    picture.paste(other.resize((width, height)), corner)
    return picture


def _flat(size: tuple[int, int], chance: random.Random) -> Image.Image:
    return Image.new("RGB", size, chance.choice(["black", "black", "white", "grey", *_COLOURS]))


#: Scores for structure, instruction, background and naturalness, under the case's own instruction.
DAMAGE: dict[str, tuple[tuple[float, ...], Maker]] = {
    "unchanged": ((5, 0, 5, 5), lambda source, output, other, text, chance: source),
    "resaved": ((5, 0, 5, 5), lambda source, output, other, text, chance: _resaved(source, chance)),
    "flat": ((0, 0, 0, 0), lambda source, output, other, text, chance: _flat(source.size, chance)),
    "noise": ((0, 0, 0, 0), lambda source, output, other, text, chance: _noise(source.size, chance)),
    "other": ((0, 0, 0, nan), lambda source, output, other, text, chance: other),
    "smeared": (
        (1.5, 0, 1, 0.5),
        lambda source, output, other, text, chance: _blurred(
            chance.choice([source, output]), chance.uniform(0.01, 0.04)
        ),
    ),
    "soft": (
        (4, 0, 2.5, 2),
        lambda source, output, other, text, chance: _blurred(source, chance.uniform(0.004, 0.01)),
    ),
    "grainy": (
        (nan, nan, 2, 1.5),
        lambda source, output, other, text, chance: Image.blend(
            output, _noise(output.size, chance), chance.uniform(0.3, 0.55)
        ),
    ),
    "written": ((4, 0, 3, 2), lambda source, output, other, text, chance: _written(source, text, chance)),
    "written again": ((4, 0, 3, 2), lambda source, output, other, text, chance: _written(source, text, chance)),
    "pasted": ((3, 0, 3, 1), lambda source, output, other, text, chance: _pasted(source, other, chance)),
}


def _tinted(picture: Image.Image, colour: str) -> Image.Image:
    return ImageOps.colorize(ImageOps.grayscale(picture), "black", "white", mid=ImageColor.getrgb(colour)[:3])


def _with_disc(picture: Image.Image, colour: str) -> Image.Image:
    picture, chance = picture.copy(), random.Random(picture.tobytes()[:64])
    centre = [side * chance.uniform(0.15, 0.85) for side in picture.size]
    ImageDraw.Draw(picture).circle(centre, min(picture.size) * chance.uniform(0.06, 0.15), fill=colour)
    return picture


#: An instruction, and the edit that carries it out exactly.
EDITS: tuple[tuple[str, Callable[[Image.Image], Image.Image]], ...] = (
    ("Convert the picture to grayscale.", lambda picture: ImageOps.grayscale(picture).convert("RGB")),
    ("Make it a black and white photograph.", lambda picture: ImageOps.grayscale(picture).convert("RGB")),
    ("Apply an old sepia filter.", partial(_tinted, colour="#96704a")),
    ("Brighten the picture.", lambda picture: ImageEnhance.Brightness(picture).enhance(1.7)),
    ("Make the scene dark and dim.", lambda picture: ImageEnhance.Brightness(picture).enhance(0.45)),
    ("Use saturated, vibrant colours.", lambda picture: ImageEnhance.Color(picture).enhance(2.2)),
    ("Turn it into a colour negative.", ImageOps.invert),
    *((f"Tint everything {colour}.", partial(_tinted, colour=colour)) for colour in _COLOURS[:3]),
    *((f"Draw a {colour} dot.", partial(_with_disc, colour=colour)) for colour in _COLOURS[:4]),
)


def synthetic_examples(real: Sequence[Example], seed: int) -> Iterator[Example]:
    """Each stays in the fold of the pictures that it is made from. Pictures are made only when they are loaded."""
    chance = random.Random(seed)
    by_source: dict[str, list[Example]] = {}
    for example in real:
        by_source.setdefault(example.item.source.sha256, []).append(example)
    # The sources that were scored most often, then others by chance: few enough that each is encoded for many uses.
    sources = sorted(by_source.values(), key=lambda alike: (-len(alike), chance.random()))[: 2 * EACH]
    for alike in sources:
        example = chance.choice(alike)
        strangers = _strangers(example, real)
        for name in [*DAMAGE, "edit", "edit"]:
            if chance.random() > EACH / len(sources) or (name == "other" and not strangers):
                continue
            if name == "edit":
                yield from _edited(example, chance.randrange(len(EDITS)))
            else:
                yield _damaged(example, chance.choice(strangers or alike), name, chance.getrandbits(32))


def mismatched_examples(real: Sequence[Example], seed: int) -> Iterator[Example]:
    """A real edit under another case's instruction, which it has not followed."""
    chance = random.Random(seed)
    for example in real:
        own = _words(example)
        if unlike := [one for one in _strangers(example, real) if not own & _words(one)]:
            item = replace(example.item, instruction=chance.choice(unlike).item.instruction)
            yield Example(item, (nan, 0, nan, nan), example.fold)


def _words(example: Example) -> set[str]:
    intent = read_intent(example.item.instruction)
    return {word for word in f"{intent.gone} {intent.new}".split() if len(word) > 2 and word != "the"}


def _strangers(example: Example, real: Sequence[Example]) -> list[Example]:
    return [one for one in real if one.fold == example.fold and one.item.source.sha256 != example.item.source.sha256]


def _damaged(example: Example, stranger: Example, name: str, seed: int) -> Example:
    item, other, (scores, make) = example.item, stranger.item.output, DAMAGE[name]
    made = Medium(
        digest([VERSION, name, seed, item.source.sha256, item.output.sha256, other.sha256, item.instruction]),
        lambda: make(item.source.load(), item.output.load(), other.load(), item.instruction, random.Random(seed)),
    )
    return Example(replace(item, output=item.source if name == "unchanged" else made), scores, example.fold)


def _edited(example: Example, number: int) -> Iterator[Example]:
    """The edit is right under its own instruction, and wrong under the case's."""
    item, (instruction, edit) = example.item, EDITS[number]
    made = Medium(digest([VERSION, instruction, item.source.sha256]), lambda: edit(item.source.load()))
    yield Example(replace(item, instruction=instruction, output=made), (5, 5, 4.5, 4), example.fold)
    yield Example(replace(item, output=made), (4.5, 0, 2, nan), example.fold)
