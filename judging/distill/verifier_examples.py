"""The examples that a verifier learns from: each good edit, a copy of its source, and a wrong instruction."""

import io
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image, ImageEnhance
from scipy.sparse.csgraph import connected_components

from benchmarks.errors import RefusalError
from benchmarks.hashing import digest
from judging.backends.base import Medium, Progress
from judging.pipeline.likeness import perceptual_hash
from judging.pipeline.misdescribing import misdescribe
from judging.pipeline.verifying import pixel_fault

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
class Lesson:
    edit: GoodEdit
    #: The source as an editor might return it untouched.
    copy: Medium
    wrong_instruction: str | None

    @property
    def key(self) -> list[object]:
        return [self.copy.sha256, self.edit.output.sha256, self.edit.instruction, self.wrong_instruction]


def split_lessons(
    edits: Sequence[GoodEdit], held_out: int, seed: int, progress: Progress
) -> tuple[list[Lesson], list[Lesson]]:
    """Return the shuffled lessons to train on, and up to `held_out` from other scenes, each from a scene of its own."""
    rng = random.Random(seed)
    scenes = _scenes(edits, progress)
    rng.shuffle(scenes)

    training = []
    tests: list[Lesson] = []
    for scene in scenes:
        lessons = [_lesson(edit, rng) for edit in scene]
        testable = [lesson for lesson in lessons if lesson.wrong_instruction]
        if testable and len(tests) < min(held_out, len(scenes) // 3):
            tests.append(rng.choice(testable))
        else:
            training += lessons

    if not tests or not any(lesson.wrong_instruction for lesson in training):
        raise RefusalError(
            f"There are real edits of only {len(scenes)} scenes. Training needs at least 3, with English instructions "
            "in which an action or an attribute can be changed."
        )
    rng.shuffle(training)
    return training, tests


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
    if not real_edits:
        return []

    table = np.array(hashes, np.uint64)
    is_near = [(np.bitwise_count(table[:, :, None] ^ pair) <= _SAME_SCENE_BITS).any(axis=(1, 2)) for pair in table]
    count, labels = connected_components(np.array(is_near), directed=False)

    scenes: list[list[GoodEdit]] = [[] for _ in range(count)]
    for edit, label in zip(real_edits, labels, strict=True):
        scenes[label].append(edit)
    return scenes


def _lesson(edit: GoodEdit, rng: random.Random) -> Lesson:
    seed = rng.getrandbits(32)
    copy = Medium(digest([edit.source.sha256, seed]), partial(_redrawn, edit.source, seed))
    return Lesson(edit, copy, misdescribe(edit.instruction, rng))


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

    file = io.BytesIO()
    picture.save(file, "JPEG", quality=rng.randint(70, 95))
    return Image.open(file).convert("RGB")
