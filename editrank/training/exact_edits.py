"""Training examples for exact edits: an instruction in one of many wordings, carried out well or badly by a program.

Every tuple of scores here is for structure, instruction, background and naturalness, with NaN where the example says
nothing. Raise VERSION with any change here.
"""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import nan

from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from editrank.hashing import digest
from editrank.judges.lite.exact_requests import COLOURS, EXACT_KINDS, HUES, LOWERING_KINDS, OPPOSITES, ExactEdit, Turn
from editrank.judges.lite.vocabulary import EVERYDAY
from editrank.media.inputs import Medium
from editrank.training import synthetic
from editrank.training.examples import Example

VERSION = 1
#: Each kind of edit gives this many times `synthetic.EACH` examples. Turns and writing vary most, and come twice.
ROUNDS = 3
_KINDS = (*EXACT_KINDS, "turn", "write")

#: Ways to ask for each kind. `{much}` is for a word such as "slightly", and `{it}` for a name of the picture.
WORDINGS = {
    "zoom in": ("Zoom in{place}", "Crop {it}{place}", "Zoom {it} in{place}", "Magnify {it}{place}"),
    "zoom out": ("Zoom out", "Zoom {it} out", "Give me a zoomed-out view of {it}"),
    "vignette": ("Add a vignette to {it}", "Dim the edges of {it}{much}", "Apply a vignetting effect"),
    "border": ("Put a {colour} border around {it}", "Give {it} a {colour} frame", "Frame {it} in {colour}"),
    "invert": ("Invert {it}", "Show {it} as a negative", "Reverse the colors of {it}"),
    "tint": ("Tint {it} {colour}", "Apply a {colour} filter to {it}", "Add a {colour} cast"),
    "grey": ("Convert {it} to grayscale", "Remove all colour from {it}", "Render {it} in monochrome", "Make it B&W"),
    "pixelate": ("Pixelate {it}", "Make {it} look pixelated", "Apply a mosaic effect to {it}"),
    "grain": ("Add film grain to {it}", "Make {it}{much} grainy", "Add some noise"),
    "less colour": ("Reduce the saturation{much}", "Mute the colours of {it}{much}", "Make {it}{much} less colourful"),
    "more colour": ("Boost the saturation{much}", "Saturate {it}{much}", "Make {it}{much} more vibrant"),
    "less contrast": ("Lower the contrast of {it}{much}", "Give {it}{much} less contrast", "Turn the contrast down"),
    "more contrast": ("Increase the contrast{much}", "Give {it}{much} more contrast", "Bump up the contrast of {it}"),
    "darker": (
        "Darken {it}{much}",
        "Lower the exposure{much}",
        "Dim {it}{much}",
        "Reduce the brightness of {it}{much}",
    ),
    "brighter": ("Lighten {it}{much}", "Increase the exposure{much}", "Turn up the brightness of {it}{much}"),
    "cooler": ("Make {it}{much} cooler", "Cool the colours{much}", "Give {it} a colder white balance"),
    "warmer": ("Make {it}{much} warmer", "Warm up {it}{much}", "Give {it} a warmer colour temperature"),
    "blur": ("Blur {it}{much}", "Apply a Gaussian blur", "Put {it} out of focus"),
    "sharpen": ("Sharpen {it}{much}", "Make {it}{much} crisper", "Increase the sharpness"),
    "write": (
        'Write "{words}"{colour}{place}',
        "Add the text '{words}'{colour}{place}",
        "Put the caption “{words}”{place}{colour}",
        'Print "{words}" on {it}{colour}{place}',
    ),
}
#: Ways to ask for each turn.
TURN_WORDINGS = {
    Turn(True, 0): ("Flip {it} horizontally", "Make a mirror image of {it}", "Reflect {it} about the vertical axis"),
    Turn(True, 180): ("Flip {it} vertically", "Mirror {it} top to bottom"),
    Turn(False, 180): ("Rotate {it} by 180 degrees", "Give {it} a half turn"),
    Turn(False, 90): ("Rotate {it} 90° counter-clockwise", "Turn {it} to the left"),
    Turn(False, -90): ("Rotate {it} 90 degrees to the right", "Turn {it} clockwise"),
    **{Turn(False, angle): (f"Rotate {{it}} {angle} degrees anticlockwise",) for angle in (10, 45)},
    **{Turn(False, -angle): (f"Tilt {{it}} clockwise by {angle}°",) for angle in (15, 30)},
}
_PICTURE_NAMES = ("the image", "this picture", "the whole image", "the entire photograph", "it", "this shot")
_STRENGTH_WORDS = {-1: (" slightly", " a little", " a bit"), 0: ("",), 1: (" a lot", " dramatically", " significantly")}
_WORDS = (*EVERYDAY, "sale", "hello", "welcome", "happy birthday", "open", "thank you", "summer 2024", "no entry", "42")

#: Kinds so alike that one of a group is no wrong answer to another.
_ALIKE = (
    {"grey", "less colour", "less contrast"},
    {"tint", "warmer", "cooler", "more colour"},
    {"tint", "less colour"},
    {"more contrast", "more colour", "sharpen"},
    {"less contrast", "darker", "brighter"},
    {"more contrast", "brighter"},
    {"blur", "pixelate"},
    {"grain", "sharpen"},
    {"border", "zoom out"},
)

_RIGHT = (5, 5, 5, 4.7)
_UNCHANGED = (5, 0, 5, 5)
_WRONG = (3, 0, 2, 3)
#: The right kind of edit, in the wrong place, colour or strength.
_HALF_RIGHT = (4.5, 2, 4, 4.5)
_WITH_MORE = (3.5, 3.5, 2, 3)
_SMEARED = (1.5, 1.5, 1, 0.5)
_WRECKED = (0, 0, 0, 0)

Change = Callable[[Image.Image], Image.Image]


@dataclass(frozen=True)
class _Attempt:
    """How an output is made: the picture that it starts from, and the changes to it."""

    scores: tuple[float, ...]
    start: Medium
    changes: Sequence[Change] = ()


def exact_examples(real: Sequence[Example], seed: int) -> Iterator[Example]:
    """Examples of every kind, each in the fold of its pictures. A picture is made only when it is loaded."""
    rng = random.Random(seed)
    by_source = list({example.item.source.sha256: example for example in real}.values())
    for _ in range(ROUNDS * synthetic.EACH):
        for kind in _KINDS:
            # Drawing by example favours the sources that many models have edited, and drawing by source does not.
            example = rng.choice(rng.choice([real, by_source, by_source]))
            other = rng.choice(synthetic.of_other_sources(example, by_source) or [example])
            yield _exact_example(kind, example, other.item.source, rng.getrandbits(32))


def _exact_example(kind: str, example: Example, other: Medium, seed: int) -> Example:
    rng = random.Random(seed)
    edit = random_edit(kind, rng)
    instruction = wording(edit, rng)
    attempt = _attempt(edit, instruction, example, other, rng)

    def load() -> Image.Image:
        picture = attempt.start.load()
        for change in attempt.changes:
            picture = change(picture)
        return _as_a_model_returns_it(picture, random.Random(seed))

    # The picture does not exist yet, so a hash of its recipe stands in for the hash of its file.
    recipe = ["exact", VERSION, kind, seed, example.item.source.sha256, attempt.start.sha256, other.sha256]
    item = replace(example.item, instruction=instruction, output=Medium(digest(recipe), load))
    return Example(item, attempt.scores, example.fold)


def random_edit(kind: str, rng: random.Random) -> ExactEdit:
    across, down = rng.choice([(None, None), (0, 0), (rng.choice([-1, None, 1]), rng.choice([-1, None, 1]))])
    match kind:
        case "turn":
            return ExactEdit(kind, turns=(rng.choice(list(TURN_WORDINGS)),))
        case "zoom in":
            return ExactEdit(kind, across=across, down=down)
        case "tint":
            return ExactEdit(kind, colour=rng.choice([*HUES, "sepia", "sepia"]))
        case "border":
            return ExactEdit(kind, colour=rng.choice([*COLOURS, "black", "white", "white"]))
        case "write":
            colour = rng.choice(["", "", rng.choice(synthetic.COLOURS)])
            down = rng.choice([down, -1, 1]) if across is None else down
            return ExactEdit(kind, colour=colour, across=across, down=down, words=rng.choice(_WORDS))
        case _:
            has_strength = any("{much}" in text for text in WORDINGS[kind])
            return ExactEdit(kind, strength=rng.choice([-1, 0, 0, 1]) if has_strength else 0)


def wording(edit: ExactEdit, rng: random.Random) -> str:
    """An instruction that asks for the edit."""
    texts = TURN_WORDINGS[edit.turns[0]] if edit.turns else WORDINGS[edit.kind]
    text = rng.choice([text for text in texts if "{much}" in text or not edit.strength])

    sides = [{-1: "top", 1: "bottom"}.get(edit.down or 0), {-1: "left", 1: "right"}.get(edit.across or 0)]
    place = " ".join(filter(None, sides)) or ("middle" if edit.across == 0 else "")
    preposition = "at" if edit.kind == "write" else "to"

    return text.format(
        it=rng.choice(_PICTURE_NAMES),
        much=rng.choice(_STRENGTH_WORDS[edit.strength]),
        place=place and f" {preposition} the {place}",
        colour=f" in {edit.colour}" if edit.words and edit.colour else edit.colour,
        words=edit.words,
    )


def _attempt(edit: ExactEdit, instruction: str, example: Example, other: Medium, rng: random.Random) -> _Attempt:
    """Choose how the edit is carried out. About half of the attempts are right."""
    source = example.item.source
    seed = rng.getrandbits(32)

    def doing(done: ExactEdit) -> Change:
        return lambda picture: carried_out(done, picture, random.Random(seed))

    def in_one_place(picture: Image.Image) -> Image.Image:
        trick = random.Random(seed).choice([synthetic.replaced, synthetic.filled, synthetic.turned])
        return synthetic.in_one_place(trick)(picture, other.load(), random.Random(seed))

    def wrecked(picture: Image.Image) -> Image.Image:
        return random.Random(seed).choice([synthetic.flat, synthetic.noise])(picture.size, random.Random(seed))

    alike = {edit.kind}.union(*(group for group in _ALIKE if edit.kind in group))
    unrelated = random_edit(rng.choice([kind for kind in EXACT_KINDS if kind not in alike]), rng)
    near_miss, near_miss_scores = _near_miss(edit, rng) or (unrelated, _WRONG)

    attempts = [
        (40, _Attempt(_RIGHT, source, [doing(edit)])),
        (9, _Attempt(_UNCHANGED, source)),
        (14, _Attempt(near_miss_scores, source, [doing(near_miss)])),
        (14, _Attempt(_WRONG, source, [doing(unrelated)])),
        (3, _Attempt(_WRONG, source, [in_one_place])),
        (3, _Attempt(_WRONG, source, [lambda picture: synthetic.with_text(picture, instruction, random.Random(seed))])),
        (3, _Attempt(_WRECKED, source, [wrecked])),
    ]
    if other.sha256 != source.sha256:
        attempts.append((4, _Attempt((0, 0, 0, nan), other, [doing(edit)])))
    if edit.kind != "write":
        attempts.append((4, _Attempt(_WITH_MORE, source, [in_one_place, doing(edit)])))
    if edit.kind not in ("blur", "pixelate"):
        smear = partial(synthetic.blurred, share=rng.uniform(0.008, 0.03))
        attempts.append((5, _Attempt(_SMEARED, source, [doing(edit), smear])))
    if edit.kind in ("turn", "zoom in", "zoom out", "border", "write"):
        recolouring = random_edit(rng.choice(["tint", "grey", "darker", "brighter"]), rng)
        attempts.append((5, _Attempt(_WITH_MORE, source, [doing(recolouring), doing(edit)])))

    structure, _, background, naturalness = example.scores
    if min(structure, background) >= 4 and edit.kind != "write":  # A model's output also has its own small edit.
        scores = (structure - 1, 4.3, background - 1, naturalness)
        attempts.append((10, _Attempt(scores, example.item.output, [doing(edit)])))

    weights, choices = zip(*attempts, strict=True)
    chosen: _Attempt = rng.choices(choices, weights)[0]
    return chosen


def _near_miss(edit: ExactEdit, rng: random.Random) -> tuple[ExactEdit, tuple[float, ...]] | None:
    """An edit that differs from this one in one respect, with its scores."""
    misses: list[tuple[ExactEdit, tuple[float, ...]]] = []
    if edit.turns:
        other_turn = rng.choice([turn for turn in TURN_WORDINGS if turn not in edit.turns])
        misses.append((replace(edit, turns=(other_turn,)), _WRONG))
    if edit.kind in OPPOSITES:
        misses.append((ExactEdit(OPPOSITES[edit.kind]), _WRONG))
    if edit.kind == "grey":
        misses.append((ExactEdit("less colour"), _HALF_RIGHT))
    if edit.words:
        other_words = rng.choice([words for words in _WORDS if words != edit.words])
        misses += [(replace(edit, words=other_words), (4, 0.5, 4, 4))] * 2
    if edit.strength:
        misses.append((replace(edit, strength=-2 * edit.strength), _HALF_RIGHT))
    if edit.across or edit.down:
        misses.append((replace(edit, across=edit.across and -edit.across, down=edit.down and -edit.down), _HALF_RIGHT))
    elif edit.across == 0:
        misses.append((replace(edit, across=rng.choice([-1, 1]), down=rng.choice([-1, 1])), _HALF_RIGHT))
    if edit.colour:
        is_tint = edit.kind == "tint"
        far_colours = [name for name in (HUES if is_tint else COLOURS) if _distance(name, edit.colour) > 150]
        misses.append((replace(edit, colour=rng.choice(far_colours)), _WRONG if is_tint else _HALF_RIGHT))
    return rng.choice(misses) if misses else None


def _distance(first: str, second: str) -> float:
    return math.dist(COLOURS[first], COLOURS[second])


def _as_a_model_returns_it(picture: Image.Image, rng: random.Random) -> Image.Image:
    """The picture as it is, or a little shifted, softened or compressed. None of that changes its scores."""
    if rng.random() < 0.2:
        picture = synthetic.cropped(picture, rng.uniform(0.98, 1), rng.random(), rng.random())
    if rng.random() < 0.2:
        picture = synthetic.blurred(picture, rng.uniform(0.0005, 0.0015))
    return synthetic.resaved(picture, rng) if rng.random() < 0.5 else picture


def carried_out(edit: ExactEdit, picture: Image.Image, rng: random.Random) -> Image.Image:
    """The picture with the edit, in one of the ways and strengths that would be right."""
    match edit.kind:
        case "turn":
            return _turned(picture, edit.turns[0], rng)
        case "zoom in":
            across, down = (_share_of_room(side, rng) for side in (edit.across, edit.down))
            return _zoomed_in(picture, across, down, rng)
        case "zoom out":
            surroundings = synthetic.blurred(ImageOps.mirror(picture), rng.uniform(0, 0.05))
            return _inside(
                picture, rng.choice([surroundings, synthetic.flat(picture.size, rng)]), rng.uniform(0.4, 0.8)
            )
        case "border":
            return _with_border(picture, edit.colour, rng)
        case "write":
            return _with_words(picture, edit, rng)
        case "invert":
            return ImageOps.invert(picture)
        case "tint":
            return _tinted(picture, edit.colour, rng)
        case _:
            # Twice a strength is too much or too little for any wording but that strength's own.
            low, high = {-2: (0.08, 0.2), -1: (0.2, 0.7), 0: (0.35, 1.7), 1: (0.9, 2.2), 2: (1.7, 2.5)}[edit.strength]
            adjust = _with_other_detail if edit.kind in ("blur", "sharpen", "pixelate", "grain") else _with_other_tone
            return adjust(picture, edit.kind, rng.uniform(low, high), rng)


def _with_other_tone(picture: Image.Image, kind: str, amount: float, rng: random.Random) -> Image.Image:
    sign = -1 if kind in LOWERING_KINDS else 1
    factor = 1.8 ** (sign * amount)

    match kind:
        case "vignette":
            start = rng.uniform(0, 150)
            mask = Image.radial_gradient("L").point(lambda level: max(0, level - start) / (255 - start) * 200 * amount)
            return Image.composite(Image.new("RGB", picture.size), picture, mask.resize(picture.size))
        case "brighter" | "darker":
            by_gamma = picture.point(lambda level: 255 * (level / 255) ** (1 / factor))
            by_adding = picture.point(lambda level: level + sign * 45 * amount)
            by_factor = ImageEnhance.Brightness(picture).enhance(factor)
            return rng.choice([by_factor, by_factor, by_gamma, by_adding])
        case "more contrast" | "less contrast":
            return ImageEnhance.Contrast(picture).enhance(factor)
        case "more colour" | "less colour":
            return ImageEnhance.Color(picture).enhance(factor)
        case "warmer" | "cooler":
            gain = factor**0.25
            return picture.convert("RGB", (gain, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1 / gain, 0))
        case _:  # grey
            return ImageEnhance.Contrast(synthetic.grayscale(picture)).enhance(rng.choice([1, rng.uniform(0.9, 1.3)]))


def _with_other_detail(picture: Image.Image, kind: str, amount: float, rng: random.Random) -> Image.Image:
    match kind:
        case "blur":
            return synthetic.blurred(picture, 0.003 + 0.007 * amount**2)
        case "sharpen":
            radius = max(picture.size) * rng.uniform(0.002, 0.006)
            return picture.filter(ImageFilter.UnsharpMask(radius, round(60 + 120 * amount), 0))
        case "pixelate":
            coarse = picture.reduce(max(2, round(max(picture.size) / rng.uniform(16, 80))))
            return coarse.resize(picture.size, Image.Resampling.NEAREST)
        case _:  # grain
            grain = synthetic.noise(picture.size, rng)
            faint = ImageEnhance.Contrast(rng.choice([grain, synthetic.grayscale(grain)])).enhance(0.15 + 0.25 * amount)
            return ImageChops.add(picture, faint, offset=-128)


def _tinted(picture: Image.Image, colour: str, rng: random.Random) -> Image.Image:
    code = "#" + bytes(COLOURS[colour]).hex()
    toned = synthetic.tinted(picture, code)
    pale = ImageEnhance.Color(toned).enhance(rng.uniform(0.4, 1))
    partly_toned = Image.blend(picture, toned, rng.uniform(0.6, 1))
    washed = Image.blend(picture, Image.new("RGB", picture.size, code), rng.uniform(0.2, 0.5))
    return rng.choice([toned, pale, partly_toned, pale if colour == "sepia" else washed])


def _turned(picture: Image.Image, turn: Turn, rng: random.Random) -> Image.Image:
    picture = ImageOps.mirror(picture) if turn.mirrored else picture
    gap_colour = rng.choice(["black", "white"])
    return picture.rotate(turn.degrees, Image.Resampling.BICUBIC, expand=rng.random() < 0.7, fillcolor=gap_colour)


def _share_of_room(side: int | None, rng: random.Random) -> float:
    """A place from 0 to 1 that is at this side, or anywhere if none is named."""
    if side is None:
        return rng.choice([0.5, rng.random()])
    return 0.5 + side * 0.42 + rng.uniform(-0.08, 0.08)


def _zoomed_in(picture: Image.Image, across: float, down: float, rng: random.Random) -> Image.Image:
    """A part of the picture, enlarged to the picture's size or cut out in a shape of its own."""
    if rng.random() < 0.7:
        return synthetic.cropped(picture, rng.uniform(0.3, 0.85), across, down)

    width, height = (max(1, round(side * rng.uniform(0.4, 0.85))) for side in picture.size)
    left = round((picture.width - width) * across)
    top = round((picture.height - height) * down)
    return picture.crop((left, top, left + width, top + height))


def _inside(picture: Image.Image, surroundings: Image.Image, share: float) -> Image.Image:
    small = ImageOps.scale(picture, share)
    surroundings.paste(small, ((picture.width - small.width) // 2, (picture.height - small.height) // 2))
    return surroundings


def _with_border(picture: Image.Image, colour: str, rng: random.Random) -> Image.Image:
    """The picture with a border that is added around it, or that covers its edges."""
    width = max(1, round(min(picture.size) * rng.uniform(0.015, 0.12)))
    inner = rng.choice([picture, ImageOps.crop(picture, width)])
    return ImageOps.expand(inner, width, COLOURS[colour])


def _with_words(picture: Image.Image, edit: ExactEdit, rng: random.Random) -> Image.Image:
    text = rng.choice([edit.words, edit.words.upper(), edit.words.title()])
    size = min(min(picture.size) * rng.uniform(0.06, 0.2), 1.2 * picture.width / len(text))
    font = ImageFont.load_default(max(8, size))
    ink = edit.colour or rng.choice(["white", "white", *synthetic.COLOURS])
    outline = "white" if ink in ("black", "blue", "purple") else "black"

    picture = picture.copy()
    pen = ImageDraw.Draw(picture)
    _, _, width, height = pen.textbbox((0, 0), text, font)
    left = (picture.width - width) * _share_of_room(edit.across, rng)
    top = (picture.height - height) * _share_of_room(edit.down, rng)
    pen.text(
        (left, top), text, ink, font, stroke_width=rng.randint(0, 3), stroke_fill=rng.choice([outline, outline, ink])
    )
    return picture
