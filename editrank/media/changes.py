"""A picture of where an output differs from its source."""

from PIL import Image, ImageChops, ImageFilter

#: A difference below this many 8-bit levels is taken for compression noise, and is not shown.
QUIET = 10
#: A difference of this many levels or more is shown at full strength.
LOUD = 70
#: The legend in `static/css/gallery.css` has this colour too.
COLOUR = (255, 64, 129)
_MAX_OPACITY = 230


def change_map(source: Image.Image, output: Image.Image) -> Image.Image:
    """Draw the source in dark grey, and colour it where the output differs.

    The output is stretched to the source's shape first.
    """
    blur = ImageFilter.GaussianBlur(1)
    blurred_source = source.filter(blur)
    blurred_output = output.resize(source.size).filter(blur)

    red, green, blue = ImageChops.difference(blurred_source, blurred_output).split()
    largest_difference = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    mask = largest_difference.point(_opacity)

    dark_source = source.convert("L").point(lambda level: 20 + level * 2 // 5).convert("RGB")
    highlight = Image.new("RGB", source.size, COLOUR)
    return Image.composite(highlight, dark_source, mask)


def _opacity(difference: int) -> int:
    opacity = _MAX_OPACITY * (difference - QUIET) // (LOUD - QUIET)
    return min(_MAX_OPACITY, max(0, opacity))
