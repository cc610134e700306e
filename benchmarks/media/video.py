"""The one way from a video's bytes to frames. They are decoded in order, and only one is held at a time."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from fractions import Fraction
from functools import cached_property, partial
from itertools import accumulate
from typing import IO

import av
from av.container import InputContainer
from av.video.reformatter import Interpolation
from PIL import Image

from benchmarks.media import animation
from benchmarks.media.decode import BACKDROP, DAMAGED, UnreadableError
from benchmarks.media.facts import HEAD_BYTES, suffix_of
from benchmarks.media.timeline import Timeline

MAX_SECONDS = 120
MAX_FRAMES = 7200
MAX_FRAME_PIXELS = 4096 * 2304
FORMAT_NAMES = "MP4, WebM, MOV, GIF, animated WebP or APNG"
#: The demuxer is always named. Left to guess, FFmpeg would follow a playlist to other files and hosts.
DEMUXERS = {"mp4": "mov", "mov": "mov", "webm": "matroska", "gif": "gif"}
CODECS = ("h264", "hevc", "vp8", "vp9", "av1", "mpeg4", "prores", "mjpeg", "png", "qtrle", "gif")

_SAME_ON_ANY_CPU = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.BITEXACT
_TOO_LONG = f"is longer than the limit of {MAX_SECONDS} seconds or {MAX_FRAMES:,} frames"
_TOO_LARGE = f"has frames larger than the limit of {MAX_FRAME_PIXELS / 1e6:.1f} megapixels"
#: A container's stated length may overshoot its last packet by this many seconds.
_SLACK = 0.25


class Clip:
    def __init__(self, open_file: Callable[[], AbstractContextManager[IO[bytes]]]) -> None:
        self._open_file = open_file

    @cached_property
    def timeline(self) -> Timeline:
        """Decodes the whole video, after a quick pass that refuses what is over a limit or cut short."""
        if self._is_animation:
            return self._animation_timeline()

        with self._container() as container:
            _check_packets(container)
        times, last = [], 0.0
        with self._container() as container:
            rate = float(container.streams.video[0].guessed_rate or 25)
            for frame in _decoded(container):
                times.append(frame.time if frame.time is not None else len(times) / rate)
                last = float(frame.duration * frame.time_base) if frame.duration and frame.time_base else 1 / rate
        if not times:
            raise UnreadableError("holds no frames")
        timeline = Timeline.of(times, last)
        if timeline.seconds > MAX_SECONDS + _SLACK:
            raise UnreadableError(_TOO_LONG)
        return timeline

    def frames(self, indices: Iterable[int] | None = None) -> Iterator[Image.Image]:
        """Upright 8-bit RGB, all of the first frame's size. `indices` must not fall, and may repeat."""
        wanted = iter(range(len(self.timeline.times)) if indices is None else indices)
        following = next(wanted, None)
        with closing(self._animation_frames() if self._is_animation else self._video_frames()) as converters:
            for index, to_picture in enumerate(converters):
                if index == following:
                    picture = to_picture()
                    while index == following:
                        yield picture
                        following = next(wanted, None)
                if following is None:
                    return

    def first_frame(self) -> Image.Image:
        [frame] = self.frames([0])
        return frame

    @cached_property
    def _is_animation(self) -> bool:
        with self._open_file() as file:
            return suffix_of(file.read(HEAD_BYTES)) in animation.SUFFIXES

    def _video_frames(self) -> Generator[Callable[[], Image.Image], None, None]:
        """For each frame a function that makes its picture, so that the frames that nobody wants cost little."""
        size = None
        with self._container() as container:
            aspect = container.streams.video[0].sample_aspect_ratio or Fraction(1)
            for frame in _decoded(container):
                size = size or (max(1, round(frame.width * aspect)), frame.height)
                _check_size(*size)
                yield partial(_picture, frame, size)

    def _animation_frames(self) -> Generator[Callable[[], Image.Image], None, None]:
        with self._open_file() as file, animation.open_animation(file) as opened:
            _check_size(*opened.size)
            for _ in animation.durations(opened):
                yield partial(animation.current_frame, opened)

    def _animation_timeline(self) -> Timeline:
        with self._open_file() as file, animation.open_animation(file) as opened:
            _check_size(*opened.size)
            if getattr(opened, "n_frames", 0) > MAX_FRAMES:
                raise UnreadableError(_TOO_LONG)
            durations = list(animation.durations(opened))
        if sum(durations) > MAX_SECONDS + _SLACK:
            raise UnreadableError(_TOO_LONG)
        return Timeline.of([0.0, *accumulate(durations[:-1])], durations[-1])

    @contextmanager
    def _container(self) -> Iterator[InputContainer]:
        with self._open_file() as file:
            demuxer = _demuxer(file)
            try:
                with av.open(file, "r", format=demuxer, metadata_errors="ignore") as container:
                    _check_stream(container)
                    yield container
            except MemoryError as error:
                raise UnreadableError("needs too much memory to decode") from error
            except av.FFmpegError as error:
                raise UnreadableError(DAMAGED) from error


def _demuxer(file: IO[bytes]) -> str:
    head = file.read(HEAD_BYTES)
    if (suffix := suffix_of(head)) not in DEMUXERS:
        found = "is a picture, and a video is needed" if suffix else f"is not an {FORMAT_NAMES} video"
        raise UnreadableError(found if head else "is empty")
    if suffix == "gif":  # it states no length, so only its closing mark shows that it is whole
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1024))
        if not file.read().rstrip(b"\0\r\n").endswith(b"\0;"):
            raise UnreadableError(DAMAGED)
    file.seek(0)
    return DEMUXERS[suffix]


def _check_stream(container: InputContainer) -> None:
    if not container.streams.video:
        raise UnreadableError("holds no video track")
    codec = container.streams.video[0].codec_context
    if codec is None or codec.codec.canonical_name not in CODECS:
        raise UnreadableError("uses a codec that is not accepted; save it as H.264")
    _check_size(codec.width, codec.height)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise UnreadableError(f"{_TOO_LARGE} ({width} x {height})")


def _check_packets(container: InputContainer) -> None:
    video, count, end = container.streams.video[0], 0, 0.0
    for packet in container.demux():
        if packet.size and packet.stream.index == video.index:
            count += 1
            if packet.is_corrupt:
                raise UnreadableError(DAMAGED)
        if count > MAX_FRAMES:
            raise UnreadableError(_TOO_LONG)
        if packet.pts is not None and packet.time_base:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
    if end - (container.start_time or 0) / av.time_base > 2 * MAX_SECONDS:  # the exact length needs the frames
        raise UnreadableError(_TOO_LONG)
    if container.format.name.startswith("mov"):
        cut = count < len(video.index_entries)
    else:
        cut = container.format.name != "gif" and end < (container.duration or 0) / av.time_base - _SLACK
    if cut:
        raise UnreadableError(DAMAGED)


def _decoded(container: InputContainer) -> Iterator[av.VideoFrame]:
    stream = container.streams.video[0]
    stream.codec_context.thread_count = 2
    for count, frame in enumerate(container.decode(stream), 1):
        _check_size(frame.width, frame.height)
        if frame.is_corrupt:
            raise UnreadableError(DAMAGED)
        if count > MAX_FRAMES:
            raise UnreadableError(_TOO_LONG)
        yield frame


def _picture(frame: av.VideoFrame, size: tuple[int, int]) -> Image.Image:
    clear = frame.format.has_palette or any(component.is_alpha for component in frame.format.components)
    try:
        converted = frame.reformat(*size, "rgba" if clear else "rgb24", interpolation=_SAME_ON_ANY_CPU, threads=1)
    except av.FFmpegError as error:
        raise UnreadableError(DAMAGED) from error
    picture = Image.fromarray(converted.to_ndarray())
    if clear:
        picture = Image.alpha_composite(Image.new("RGBA", size, BACKDROP), picture).convert("RGB")
    return picture.rotate(90 * round(frame.rotation / 90), expand=True) if frame.rotation else picture
