"""A picture of where an output differs from its source."""

from PIL import Image, ImageChops, ImageFilter

#: In 8-bit levels: differences below the first are compression's, and from the second on they show fully.
QUIET, LOUD = 10, 70
COLOUR = (255, 64, 129)


def change_map(source: Image.Image, output: Image.Image) -> Image.Image:
    """The source in dark grey, coloured as far as the output differs. The output is stretched to the source's shape."""
    soft = ImageFilter.GaussianBlur(1)
    red, green, blue = ImageChops.difference(source.filter(soft), output.resize(source.size).filter(soft)).split()
    largest = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    mask = largest.point(lambda level: min(230, max(0, 230 * (level - QUIET) // (LOUD - QUIET))))
    backdrop = source.convert("L").point(lambda level: 20 + level * 2 // 5).convert("RGB")
    return Image.composite(Image.new("RGB", source.size, COLOUR), backdrop, mask)
