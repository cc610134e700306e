"""Editing models for tests. The fake judge reads its score from an output's first pixel."""

import random

from tests.support.files import noise


def scoring(score, seed=0):
    """A picture to which the fake judge gives this score."""
    picture = noise(seed)
    picture.putpixel((0, 0), (round(score * 50), 0, 0))
    return picture


def editor(score):
    """A model that gets this score, or the score that this function gives for a case's number."""

    def edit(image, instruction):
        number = int(instruction.split()[-1])
        return scoring(score(number) if callable(score) else score, seed=instruction)

    return edit


def random_editor(image, instruction, strength=1):
    return scoring(strength * random.random(), seed=instruction)


def fails_on_removing(image, instruction):
    if instruction.startswith("remove"):
        raise RuntimeError("out of memory")
    return image
