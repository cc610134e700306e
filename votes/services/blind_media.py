"""The outputs as a voter gets them, with nothing about the file that names its model."""

import io
import random
from typing import IO

from PIL import Image, ImageOps

from benchmarks.media.decode import decode
from benchmarks.media.previews import CLIP
from benchmarks.services.assets import open_preview
from votes.models import Vote
from votes.services.field import result_asset
from votes.services.offering import other_clip

#: Every picture is sent at this longest side, since many models can be told by the size of their outputs.
SIDE = 1024
_TILES = 6


def shown_asset(vote: Vote, side: str, *, is_video: bool) -> tuple[str | None, bool]:
    """Return the hash of what is on the left or the right, and whether it is to be broken."""
    is_first = (side == "left") == vote.first_is_left
    is_broken = vote.is_check and not is_first
    if is_broken and is_video:
        return other_clip(vote.case), True
    return result_asset(vote.first_id if is_first else vote.second_id, vote.case), is_broken


def open_clip(sha256: str) -> IO[bytes]:
    return open_preview(sha256, CLIP)


def open_picture(sha256: str, vote_key: str, *, is_broken: bool = False) -> IO[bytes]:
    """Encode a picture anew, so that its bytes are not those of the gallery."""
    with open_preview(sha256, "large") as preview:
        picture = ImageOps.contain(decode(preview), (SIDE, SIDE), Image.Resampling.BICUBIC)
    if is_broken:
        picture = _scrambled(picture, random.Random(vote_key))

    file = io.BytesIO()
    picture.save(file, "JPEG", quality=88)
    file.seek(0)
    return file


def _scrambled(picture: Image.Image, rng: random.Random) -> Image.Image:
    """Shuffle the picture's tiles, and invert every other one."""
    width, height = (max(1, side // _TILES) for side in picture.size)
    corners = [(column * width, row * height) for row in range(_TILES) for column in range(_TILES)]
    tiles = [picture.crop((left, top, left + width, top + height)) for left, top in rng.sample(corners, len(corners))]

    scrambled = picture.copy()
    for index, (corner, tile) in enumerate(zip(corners, tiles, strict=True)):
        scrambled.paste(ImageOps.invert(tile) if index % 2 else tile, corner)
    return scrambled
