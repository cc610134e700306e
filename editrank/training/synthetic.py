"""Synthetic training examples: damage and simple edits of the teacher's pictures.

Their scores follow from how they were made. Every tuple of scores here is for structure, instruction, background
and naturalness, with NaN where the example says nothing.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import nan

from PIL import Image, ImageEnhance, ImageOps

from editrank.hashing import digest
from editrank.judges.lite.instructions import read_intent
from editrank.media.inputs import Medium
from editrank.training import pictures
from editrank.training.examples import Example

#: Raise it when a maker changes, so that features kept from earlier runs are not reused.
VERSION = 1
#: About this many examples come from each maker.
EACH = 60

#: Makes a damaged output from the source, the real output, another picture, the instruction and a seeded generator.
Maker = Callable[[Image.Image, Image.Image, Image.Image, str, random.Random], Image.Image]


def _smeared(
    source: Image.Image, output: Image.Image, other: Image.Image, text: str, rng: random.Random
) -> Image.Image:
    picture = rng.choice([source, output])
    return pictures.blurred(picture, rng.uniform(0.01, 0.04))


def _grainy(source: Image.Image, output: Image.Image, other: Image.Image, text: str, rng: random.Random) -> Image.Image:
    grain = pictures.noise(output.size, rng)
    return Image.blend(output, grain, rng.uniform(0.3, 0.55))


#: Each kind of damage, with its scores under the case's own instruction, and its maker.
DAMAGE: dict[str, tuple[tuple[float, ...], Maker]] = {
    "unchanged": ((5, 0, 5, 5), lambda source, output, other, text, rng: source),
    "resaved": ((5, 0, 5, 5), lambda source, output, other, text, rng: pictures.resaved(source, rng)),
    "flat": ((0, 0, 0, 0), lambda source, output, other, text, rng: pictures.flat(source.size, rng)),
    "noise": ((0, 0, 0, 0), lambda source, output, other, text, rng: pictures.noise(source.size, rng)),
    "other": ((0, 0, 0, nan), lambda source, output, other, text, rng: other),
    "smeared": ((1.5, 0, 1, 0.5), _smeared),
    "soft": (
        (4, 0, 2.5, 2),
        lambda source, output, other, text, rng: pictures.blurred(source, rng.uniform(0.004, 0.01)),
    ),
    "grainy": ((nan, nan, 2, 1.5), _grainy),
    "written": ((4, 0, 3, 2), lambda source, output, other, text, rng: pictures.with_text(source, text, rng)),
    "written again": ((4, 0, 3, 2), lambda source, output, other, text, rng: pictures.with_text(source, text, rng)),
    "pasted": ((3, 0, 3, 1), lambda source, output, other, text, rng: pictures.with_patch(source, other, rng)),
}

#: Instructions, each with the edit that carries it out exactly.
EDITS: tuple[tuple[str, Callable[[Image.Image], Image.Image]], ...] = (
    ("Convert the picture to grayscale.", pictures.grayscale),
    ("Make it a black and white photograph.", pictures.grayscale),
    ("Apply an old sepia filter.", partial(pictures.tinted, colour="#96704a")),
    ("Brighten the picture.", lambda picture: ImageEnhance.Brightness(picture).enhance(1.7)),
    ("Make the scene dark and dim.", lambda picture: ImageEnhance.Brightness(picture).enhance(0.45)),
    ("Use saturated, vibrant colours.", lambda picture: ImageEnhance.Color(picture).enhance(2.2)),
    ("Turn it into a colour negative.", ImageOps.invert),
    *((f"Tint everything {colour}.", partial(pictures.tinted, colour=colour)) for colour in pictures.COLOURS[:3]),
    *((f"Draw a {colour} dot.", partial(pictures.with_disc, colour=colour)) for colour in pictures.COLOURS[:4]),
)

_EXACT_EDIT_SCORES = (5, 5, 4.5, 4)
_UNREQUESTED_EDIT_SCORES = (4.5, 0, 2, nan)
_MISMATCH_SCORES = (nan, 0, nan, nan)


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
            yield Example(replace(example.item, instruction=instruction), _MISMATCH_SCORES, example.fold)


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
