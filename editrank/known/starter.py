"""Edits that a program can do exactly, on the photographs that come with scikit-image."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from editrank.cases.records import CaseRecord, Opener
from editrank.media.inputs import as_png

Edit = Callable[[Image.Image], Image.Image]

#: All in the public domain or under CC0, by scikit-image's own notes.
PHOTOS = ("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg")
LICENCE = "The photographs are in the public domain or under CC0."
CREDIT = (
    "The photographs come with scikit-image: the astronaut (NASA) and the rocket (SpaceX) are in the public "
    "domain; the cat (Stefan van der Walt) and the coffee cup (Rachel Michetti) are under CC0."
)


def _grey(photo: Image.Image) -> Image.Image:
    return ImageOps.grayscale(photo).convert("RGB")


def _sepia(photo: Image.Image) -> Image.Image:
    return ImageOps.colorize(ImageOps.grayscale(photo), "#20130a", "#fff0d4", mid="#a47648")


def _zoom(photo: Image.Image) -> Image.Image:
    width, height = photo.size
    return photo.resize(photo.size, box=(width / 4, height / 4, 3 * width / 4, 3 * height / 4))


def _vignette(photo: Image.Image) -> Image.Image:
    return Image.composite(Image.new("RGB", photo.size), photo, Image.radial_gradient("L").resize(photo.size))


def _drawn(draw: Callable[[ImageDraw.ImageDraw, int, int], None]) -> Edit:
    """Turn a function that draws on a picture of some width and height into an edit."""

    def edit(photo: Image.Image) -> Image.Image:
        copy = photo.copy()
        draw(ImageDraw.Draw(copy), *copy.size)
        return copy

    return edit


def _caption(pen: ImageDraw.ImageDraw, width: int, height: int) -> None:
    font = ImageFont.load_default(height // 7)
    pen.text((width / 2, height * 0.94), "COFFEE", "white", font, anchor="ms", stroke_width=2, stroke_fill="black")


#: Each category has one edit for each photograph, in the order of PHOTOS.
EDITS: dict[str, tuple[tuple[str, Edit], ...]] = {
    "colour": (
        ("Turn the photo black and white.", _grey),
        ("Give the photo a sepia tone.", _sepia),
        ("Invert all the colours.", ImageOps.invert),
        ("Make the colours much more vivid.", lambda photo: ImageEnhance.Color(photo).enhance(2.5)),
    ),
    "light": (
        ("Make the photo much darker.", lambda photo: ImageEnhance.Brightness(photo).enhance(0.4)),
        ("Raise the contrast strongly.", lambda photo: ImageEnhance.Contrast(photo).enhance(2)),
        ("Darken the corners with a vignette.", _vignette),
        ("Make the photo much brighter.", lambda photo: ImageEnhance.Brightness(photo).enhance(2)),
    ),
    "geometry": (
        ("Mirror the photo from left to right.", ImageOps.mirror),
        ("Turn the photo upside down.", lambda photo: photo.rotate(180)),
        ("Rotate the photo a quarter turn clockwise.", lambda photo: photo.rotate(-90, expand=True)),
        ("Zoom in on the centre of the photo.", _zoom),
    ),
    "overlay": (
        (
            "Add a thick white border.",
            _drawn(lambda pen, w, h: pen.rectangle((0, 0, w, h), outline="white", width=h // 14)),
        ),
        (
            "Add a red circle in the top left corner.",
            _drawn(lambda pen, w, h: pen.circle((h / 6, h / 6), h / 9, fill="red")),
        ),
        ("Write the word COFFEE at the bottom.", _drawn(_caption)),
        (
            "Add a yellow sun in the top right corner.",
            _drawn(lambda pen, w, h: pen.circle((w - h / 6, h / 6), h / 10, fill="gold")),
        ),
    ),
}


@dataclass(frozen=True)
class StarterCase:
    id: str
    category: str
    instruction: str
    source: Image.Image
    exact: Image.Image


def starter_cases() -> Iterator[StarterCase]:
    """The 16 cases, each with its source and its exact edit."""
    photos = []
    for name in PHOTOS:
        with (files("skimage") / "data" / name).open("rb") as file:
            photos.append(Image.open(file).convert("RGB"))

    number = 0
    for category, edits in EDITS.items():
        for photo, (instruction, edit) in zip(photos, edits, strict=True):
            number += 1
            yield StarterCase(f"{number:04}", category, instruction, photo, edit(photo))


def _blurry(case: StarterCase) -> Image.Image:
    return ImageOps.posterize(case.exact.filter(ImageFilter.GaussianBlur(5)), 3)


#: Programs that stand in for editing models.
EXAMPLES: dict[str, Callable[[StarterCase], Image.Image]] = {
    "Example-Exact": lambda case: case.exact,
    "Example-Blurry": _blurry,
}
SAMPLE_MODEL = "My-First-Model"


def sample_output(case: StarterCase) -> Image.Image:
    """The right edit, slightly blurred. The sample zip thus has no stored verdicts, and is really judged."""
    return case.exact.filter(ImageFilter.GaussianBlur(1))


def records(cases: Iterable[StarterCase]) -> list[CaseRecord]:
    """The cases in the form that an import takes."""
    return [CaseRecord(case.id, case.category, case.instruction, _opener(case.source), case.id) for case in cases]


def _opener(picture: Image.Image) -> Opener:
    return lambda: io.BytesIO(as_png(picture))
