"""The outputs as a voter gets them, with nothing about the file that names its model.

Outputs that are compared get one size, and videos one length and frame rate too. They are stretched to it, and never
cropped or cut, so that a voter sees all that a model made.
"""

import io
import math
import random
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import IO

from PIL import Image, ImageOps

from benchmarks.models import Asset
from benchmarks.services.assets import open_derived, open_derived_file, open_preview
from editrank.media.decode import decode
from editrank.media.previews import CLIP, CLIP_SIDE, preview_path, write_clip
from editrank.media.timeline import Timeline
from editrank.media.video import Clip
from editrank.protocols.base import REFERENCE
from leaderboard.models import Output
from leaderboard.votes.models import Vote
from leaderboard.votes.services.offering import other_clip, result_asset

#: Every picture is sent at this longest side, since many models can be told by the size of their outputs.
SIDE = 1024
#: A shape or a length that is this close to the source's is taken for the source's, rounded.
_ROUNDING = 0.05
_MAX_FRAME_RATE = 30
_TILES = 6


@dataclass(frozen=True)
class Frame:
    """The size that something is sent at. A picture has no frames."""

    width: int
    height: int
    frames: int = 0
    milliseconds: int = 0


@dataclass(frozen=True)
class Shown:
    """A picture or a video on a vote's page."""

    sha256: str
    #: Without one, it is the gallery's own clip. That is for a source, which hides no model and is slow to encode.
    frame: Frame | None
    is_scrambled: bool = False
    #: The picture that it is compared with.
    rival: "Shown | None" = None

    @property
    def content_type(self) -> str:
        return "video/mp4" if self.frame is None or self.frame.frames else "image/jpeg"

    def open(self) -> IO[bytes]:
        """A picture is padded to its rival's length, since one model's files can be the smaller nearly every time."""
        if self.rival is None:
            return self._open_unpadded()

        with self._open_unpadded() as own, self.rival.open() as rival:
            length = rival.seek(0, io.SEEK_END)
            return io.BytesIO(own.read().ljust(length, b"\0"))

    def _open_unpadded(self) -> IO[bytes]:
        frame = self.frame
        if frame is None:
            return open_preview(self.sha256, CLIP)

        name = f"vote-{frame.width}x{frame.height}"
        if frame.frames:
            name += f"-{frame.frames}-{frame.milliseconds}.mp4"
            return open_derived_file(self.sha256, name, partial(self._encode_clip, frame))

        if self.is_scrambled:
            name += "-broken"
        return open_derived(self.sha256, name, partial(self._draw_picture, frame))

    def _draw_picture(self, frame: Frame) -> Image.Image:
        with open_preview(self.sha256, "large") as preview:
            picture = _stretched(decode(preview), frame)
        return _scrambled(picture, random.Random(self.sha256)) if self.is_scrambled else picture

    def _encode_clip(self, frame: Frame) -> bytes:
        with tempfile.TemporaryDirectory(prefix="editrank-") as folder:
            write_clip(_StretchedClip(self.sha256, frame), Path(folder))
            return preview_path(Path(folder), CLIP).read_bytes()


def shown_on(vote: Vote, side: str) -> Shown | None:
    """`side` is left, right, source, or picture-N for a reference. It is None if there is nothing there."""
    case = vote.case
    inputs = {f"picture-{index}": sha256 for index, (role, sha256) in enumerate(case.pictures) if role == REFERENCE}
    inputs["source"] = case.source_id
    if side in inputs:
        asset = Asset.objects.get(pk=inputs[side])
        return Shown(asset.pk, None if asset.frames else shared_frame(asset, [asset]))
    if side not in ("left", "right"):
        return None

    first, second = (result_asset(submission_id, case) for submission_id in (vote.first_id, vote.second_id))
    if vote.is_check and case.source.frames:
        second = other_clip(case)
    if first is None or second is None:
        return None

    frame = shared_frame(case.source, _compared_outputs(vote))
    shown, rival = Shown(first, frame), Shown(second, frame, is_scrambled=vote.is_check)
    if (side == "left") != vote.first_is_left:
        shown, rival = rival, shown

    # A video is not padded, since its first showing would wait for both to be encoded.
    return shown if frame.frames else replace(shown, rival=rival)


def _compared_outputs(vote: Vote) -> list[Asset]:
    """In a study, all entries are compared with each other, also when they are rated one by one."""
    submission_ids = [vote.first_id, vote.second_id]
    if vote.study:
        submission_ids = list(vote.study.submissions.values_list("pk", flat=True))

    outputs = Output.objects.filter(submission__in=submission_ids, case=vote.case, slot=vote.case.slots[-1])
    return list(Asset.objects.filter(pk__in=outputs.values("asset")))


def shared_frame(source: Asset, outputs: Sequence[Asset]) -> Frame:
    """The frame in which all of these outputs are sent."""
    shape = _shared_value(source.width / source.height, [one.width / one.height for one in outputs])
    side = CLIP_SIDE if source.frames else SIDE
    width = max(1, round(side * min(1, shape)))
    height = max(1, round(side / max(1, shape)))
    if not source.frames:
        return Frame(width, height)

    seconds = _shared_value(source.seconds or 0, [one.seconds or 0 for one in outputs])
    most_frames = max(one.frames or 1 for one in outputs)
    frames = min(most_frames, math.ceil(seconds * _MAX_FRAME_RATE))
    return Frame(width, height, max(1, frames), max(1, round(seconds * 1000)))


def _shared_value(of_source: float, of_outputs: Sequence[float]) -> float:
    """The source's shape or length, unless all outputs change it the same way, as an instruction may ask.

    Then it is that of the output which is nearest to the source.
    """
    nearest = min(max(of_source, min(of_outputs)), max(of_outputs))
    return of_source if math.isclose(nearest, of_source, rel_tol=_ROUNDING) else nearest


class _StretchedClip(Clip):
    """A video's preview in another frame. Its frames are repeated, or above the highest rate left out, to fill it."""

    def __init__(self, sha256: str, frame: Frame) -> None:
        self._preview = Clip(partial(open_preview, sha256, CLIP))
        self._frame = frame

    @cached_property
    def timeline(self) -> Timeline:
        seconds = self._frame.milliseconds / 1000
        times = tuple(seconds * index / self._frame.frames for index in range(self._frame.frames))
        return Timeline(times, seconds)

    def frames(self, indices: Iterable[int] | None = None) -> Iterator[Image.Image]:
        in_preview = self._preview.timeline.spread(self._frame.frames)
        if indices is not None:
            in_preview = [in_preview[index] for index in indices]
        for picture in self._preview.frames(in_preview):
            yield _stretched(picture, self._frame)


def _stretched(picture: Image.Image, frame: Frame) -> Image.Image:
    return picture.resize((frame.width, frame.height), Image.Resampling.BICUBIC)


def _scrambled(picture: Image.Image, rng: random.Random) -> Image.Image:
    """Shuffle the picture's tiles, and invert every other one."""
    width, height = (max(1, side // _TILES) for side in picture.size)
    corners = [(column * width, row * height) for row in range(_TILES) for column in range(_TILES)]
    tiles = [picture.crop((left, top, left + width, top + height)) for left, top in rng.sample(corners, len(corners))]

    scrambled = picture.copy()
    for index, (corner, tile) in enumerate(zip(corners, tiles, strict=True)):
        scrambled.paste(ImageOps.invert(tile) if index % 2 else tile, corner)
    return scrambled
