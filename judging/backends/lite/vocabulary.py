"""Phrases that `lite` compares pictures with. Their vectors are stored in the head, so loading encodes none."""

from itertools import chain

#: Unrelated things. An instruction's match with a picture means something only against theirs.
EVERYDAY = """
man woman child face hand crowd dog cat bird horse cow fish insect tree flower grass leaves mountain river sea beach
sky clouds snow rain fire road car bus train boat airplane bicycle house building window door wall floor fence table
chair sofa bed shelf lamp clock book screen phone bottle cup plate bread fruit vegetables meat cake hat shirt shoes
bag ball toy sign painting box stone metal wood fabric shadow
""".split()  # noqa: SIM905

#: Each measure is a picture's likeness to the first phrase less its likeness to the second.
LOOKS = {
    "sharp": ("a sharp, detailed photo", "a blurry, smudged photo"),
    "real": ("a real photograph", "a fake, badly photoshopped picture"),
    "whole": ("a normal, natural photo", "a deformed, distorted, glitched picture"),
    "photo": ("a photograph", "a cartoon illustration or 3d render"),
    "tone": ("natural colours", "oversaturated, high contrast colours"),
    "wordless": ("a photo", "a caption in large letters written over a picture"),
    "clean": ("a clean, high quality photo", "a noisy picture with artifacts"),
}

#: Each measure is a wanted result's likeness to the phrase, which hints at how much ought to change.
SCOPES = {
    "weather": "the weather, season and time of day",
    "light": "the lighting",
    "style": "an artistic style or filter",
    "setting": "the background scenery",
    "pose": "a person's pose and expression",
}

#: Every phrase, in the order in which the head stores their vectors.
PHRASES = (*EVERYDAY, *chain.from_iterable(LOOKS.values()), *SCOPES.values())
