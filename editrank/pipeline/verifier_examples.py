"""The examples that a verifier learns from: each good edit, a copy of its source, and a wrong instruction."""

import logging
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image, ImageEnhance
from scipy.sparse.csgraph import connected_components

from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.media.decode import through_jpeg
from editrank.media.inputs import Medium
from editrank.pipeline.pictures import perceptual_hash
from editrank.pipeline.pixel_check import pixel_fault
from editrank.progress import Progress

logger = logging.getLogger(__name__)

#: Every pair of edits is compared, so only this many are used.
MAX_EDITS = 5000
#: Pictures whose hashes differ in at most this many bits stay on one side of the split. It errs towards joining.
_SAME_SCENE_BITS = 12


@dataclass(frozen=True)
class GoodEdit:
    source: Medium
    output: Medium
    instruction: str


@dataclass(frozen=True)
class Example:
    edit: GoodEdit
    #: The source as an editor might return it untouched.
    copy: Medium
    wrong_instruction: str | None

    @property
    def key(self) -> list[object]:
        return [self.copy.sha256, self.edit.output.sha256, self.edit.instruction, self.wrong_instruction]


@dataclass(frozen=True)
class ExampleSets:
    """Three sets that share no scene. The last two have one example for each of their scenes."""

    training: list[Example]
    #: The stage that does best on these is kept.
    validation: list[Example]
    #: The figures that are reported come from these, which decide nothing.
    held_out: list[Example]


def split_examples(edits: Sequence[GoodEdit], held_out: int, seed: int, progress: Progress) -> ExampleSets:
    """Set two sets of `held_out` scenes aside, each at most a quarter of all scenes, and shuffle the rest."""
    rng = random.Random(seed)
    scenes = _scenes(edits, progress)
    rng.shuffle(scenes)

    testable_count = sum(any(misdescribe(edit.instruction, random.Random(0)) for edit in scene) for scene in scenes)
    if testable_count < 3:
        raise RefusalError(
            "Training needs real edits of at least 3 scenes, with English instructions in which an action or an "
            f"attribute can be changed. There are {testable_count}."
        )
    set_size = min(held_out, max(1, testable_count // 4))
    if set_size < held_out:
        logger.warning("Of %d scenes, only %d can be held out, and not %d.", len(scenes), set_size, held_out)

    training = []
    set_aside: list[Example] = []
    for scene in scenes:
        examples = [_example(edit, rng) for edit in scene]
        testable = [example for example in examples if example.wrong_instruction]
        if testable and len(set_aside) < 2 * set_size:
            set_aside.append(rng.choice(testable))
        else:
            training += examples

    rng.shuffle(training)
    return ExampleSets(training, validation=set_aside[set_size:], held_out=set_aside[:set_size])


def _scenes(edits: Sequence[GoodEdit], progress: Progress) -> list[list[GoodEdit]]:
    """Group the edits that share a picture, such as the turns of one session. Copies are left out."""
    real_edits = []
    hashes = []
    for done, edit in enumerate(edits, 1):
        pictures = (edit.source.load(), edit.output.load())
        if not pixel_fault(*pictures):
            real_edits.append(edit)
            hashes.append([perceptual_hash(picture) for picture in pictures])
        progress("Reading the edits", done, len(edits))
    if left_out := len(edits) - len(real_edits):
        logger.warning("Edits that are left out, since the output is a copy or a single colour: %d.", left_out)
    if not real_edits:
        return []

    table = np.array(hashes, np.uint64)
    is_near = [(np.bitwise_count(table[:, :, None] ^ pair) <= _SAME_SCENE_BITS).any(axis=(1, 2)) for pair in table]
    count, labels = connected_components(np.array(is_near), directed=False)

    scenes: list[list[GoodEdit]] = [[] for _ in range(count)]
    for edit, label in zip(real_edits, labels, strict=True):
        scenes[label].append(edit)
    return scenes


def _example(edit: GoodEdit, rng: random.Random) -> Example:
    seed = rng.getrandbits(32)
    copy = Medium(digest([edit.source.sha256, seed]), partial(_redrawn, edit.source, seed))
    return Example(edit, copy, misdescribe(edit.instruction, rng))


def _redrawn(source: Medium, seed: int) -> Image.Image:
    """Shift, brighten, resize and compress a picture a little, so that it can get past the pixel check."""
    rng = random.Random(seed)
    picture = source.load()
    width, height = picture.size

    margin = rng.uniform(0, 0.01)
    factor = rng.uniform(0.6, 1)
    size = (max(1, round(width * factor)), max(1, round(height * factor)))
    picture = picture.resize(size, Image.Resampling.BICUBIC, (margin * width, margin * height, width, height))
    picture = ImageEnhance.Brightness(picture).enhance(rng.uniform(0.95, 1.05))
    return through_jpeg(picture, rng.randint(70, 95))


#: Any word of a group can stand in another's place, and then means something else.
_ATTRIBUTES = (
    ("red", "blue", "green", "yellow", "black", "white", "purple", "pink", "brown"),
    ("wooden", "metal", "glass", "stone", "plastic", "leather"),
    ("two", "three", "four", "five"),
    ("left", "right"),
    ("top", "bottom"),
    ("above", "below"),
    ("big", "small"),
    ("bigger", "smaller"),
    ("larger", "tinier"),
    ("long", "short"),
    ("brighter", "darker"),
    ("day", "night"),
    ("summer", "winter"),
    ("sunny", "rainy"),
    ("empty", "full"),
    ("smile", "frown"),
    ("smiling", "frowning"),
    ("sitting", "standing"),
    ("open", "close"),
    ("enlarge", "shrink"),
    ("increase", "decrease"),
)
#: Each pattern with what reverses its action.
_ACTIONS = (
    (r"\b(?:add|put|place|insert) (?:an?|some) ", "remove the "),
    (r"\b(?:remove|erase|delete|get rid of) the ", "add a "),
    (r"\b(replace|change|turn|swap) the (.+?) (with|into|to|for) (an?) (.+?)(\.?)$", r"\1 the \5 \3 \4 \2\6"),
    (r"\bturn on\b", "turn off"),
    (r"\bturn off\b", "turn on"),
    (r"\bzoom in\b", "zoom out"),
    (r"\bzoom out\b", "zoom in"),
)


def misdescribe(instruction: str, rng: random.Random) -> str | None:
    """Make a subtly wrong instruction from a right one, by changing its action or one attribute.

    It reads English, and returns None if the instruction has no word that is known here.
    """
    candidates = [
        re.sub(pattern, reversal, instruction, count=1, flags=re.IGNORECASE) for pattern, reversal in _ACTIONS
    ]
    for group in _ATTRIBUTES:
        for word in group:
            other = rng.choice([one for one in group if one != word])
            candidates.append(re.sub(rf"\b{word}\b", other, instruction, count=1, flags=re.IGNORECASE))

    wrong = [text for text in candidates if text.casefold() != instruction.casefold()]
    if not wrong:
        return None

    # Its first letter must not give it away.
    text = rng.choice(wrong)
    return text[0].upper() + text[1:] if instruction[0].isupper() else text
