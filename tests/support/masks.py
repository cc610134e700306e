"""One square area, drawn in many ways, and a benchmark that scores how well the rest of a picture is kept."""

import json

import numpy as np
from PIL import Image

from tests.support.files import encoded, noise, unpacked

SIZE = (96, 64)
BOX = (9, 7, 41, 39)
CLEAR = (0, 0, 0, 0)
RUNS = [number for row in range(7, 39) for number in (row * 96 + 9, 32)]
REST_KEPT = """\
name: Rest kept
scale: {low: 0, high: 10}
dimensions:
  - {key: kept, label: Rest unchanged, metric: psnr}
"""


def painted(mode, inside, outside):
    picture = Image.new(mode, SIZE, outside)
    picture.paste(Image.new(mode, (32, 32), inside), BOX)
    return picture


def turned(picture):
    """A file that shows the picture upright, and stores it on its side."""
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(picture.transpose(Image.Transpose.ROTATE_90), exif=exif)


AREA = np.asarray(painted("1", 1, 0))
PHOTO = noise(size=SIZE)
#: It differs from the photo only inside the area.
EDITED = Image.composite(noise(1, SIZE), PHOTO, painted("L", 255, 0))


def write_masked(folder, **masks):
    """A benchmark with a case for each mask. A picture is saved as a file, and anything else stands in its cell."""
    files = {"photo.png": encoded(PHOTO), "protocol.yaml": REST_KEPT.encode()}
    rows = []
    for key, mask in masks.items():
        is_picture = isinstance(mask, Image.Image)
        if is_picture:
            files[f"{key}.png"] = encoded(mask)
        cell = f"{key}.png" if is_picture else mask
        rows.append(json.dumps({"id": key, "source": "photo.png", "instruction": "Add a square.", "mask": cell}))
    return unpacked(folder, files | {"cases.jsonl": "\n".join(rows).encode()})
