"""Ways to spoil a picture, and simple exact edits, for synthetic training examples.

A change here changes what a seed gives, and so does a change in the order of the draws from `rng`. Raise
`synthetic.VERSION` with it.
"""

import io
import random
import textwrap

from PIL import Image, ImageColor, ImageDraw, ImageFilter, ImageFont, ImageOps

from editrank.judges.lite.instructions import read_intent

COLOURS = ("red", "green", "blue", "yellow", "white", "black", "orange", "purple")


def resaved(picture: Image.Image, rng: random.Random) -> Image.Image:
    """The picture at another size, after a trip through JPEG."""
    factor = rng.uniform(0.7, 1.6)
    size = [max(1, round(side * factor)) for side in picture.size]

    file = io.BytesIO()
    picture.resize(size, Image.Resampling.BICUBIC).save(file, "JPEG", quality=rng.randint(60, 95))
    return Image.open(file).convert("RGB")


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
