"""A probe's video, which is another video with the probe applied to each frame."""

import io
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from PIL import Image

from editrank.hashing import digest
from editrank.media.decode import decode
from editrank.media.inputs import Medium
from editrank.media.timeline import Timeline
from editrank.media.video import Clip

#: Raise it when a probe's picture changes, so that verdicts on the earlier videos are not reused.
VERSION = 1


def probe_video(name: str, make: Callable[[Medium, str], bytes], video: Medium, instruction: str) -> Medium:
    """Apply the probe `name`, whose picture comes from `make`, to every frame of `video`."""
    assert video.clip is not None

    def change_frame(index: int, frame: Image.Image) -> Image.Image:
        picture = Medium(f"{video.sha256}@{index}", frame.copy)
        return decode(io.BytesIO(make(picture, instruction)))

    clip = _ChangedClip(video.clip, change_frame)
    return Medium(digest([VERSION, name, video.sha256, instruction]), clip.first_frame, clip)


class _ChangedClip(Clip):
    """A clip whose frames are changed as they are read. It has no file, so no codec adds damage of its own."""

    def __init__(self, original: Clip, change_frame: Callable[[int, Image.Image], Image.Image]) -> None:
        self._original = original
        self._change_frame = change_frame

    @cached_property
    def timeline(self) -> Timeline:
        return self._original.timeline

    def frames(self, indices: Iterable[int] | None = None) -> Iterator[Image.Image]:
        wanted = list(range(len(self.timeline.times)) if indices is None else indices)
        for index, frame in zip(wanted, self._original.frames(wanted), strict=True):
            yield self._change_frame(index, frame)
