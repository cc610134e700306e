"""The re-encoded copies that pages show. An uploaded file itself is never served as part of a page."""

from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import OutputContainer

    from editrank.media.video import Clip

#: Longest side in pixels, largest first. A video's are of its first frame.
PREVIEW_SIZES = {"large": 2048, "small": 560}
#: The preview of a video that can be played, and its longest side in pixels.
CLIP = "clip"
CLIP_SIDE = 960
#: The unit of a clip's timestamps, in seconds.
_TICK = Fraction(1, 90_000)


def preview_name(size: str) -> str:
    return f"{size}.mp4" if size == CLIP else f"{size}.jpg"


def preview_path(folder: Path, size: str) -> Path:
    return folder / preview_name(size)


def write_previews(image: Image.Image, folder: Path) -> None:
    """Write a JPEG of each preview size into the folder. This shrinks `image` in place."""
    for size, side in PREVIEW_SIZES.items():
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
        image.save(preview_path(folder, size), "JPEG", quality=88, subsampling="4:4:4")


def write_clip(clip: "Clip", folder: Path) -> None:
    """Write a video as H.264 that any browser plays. It holds the frames that a judge draws from, at their times."""
    import av

    with av.open(preview_path(folder, CLIP), "w", "mp4", options={"movflags": "+faststart"}) as container:
        stream = _add_h264_stream(container, clip)

        timestamp = -1
        for time, picture in zip(clip.timeline.times, clip.frames(), strict=True):
            timestamp = max(timestamp + 1, round(time / _TICK))  # The encoder needs timestamps that rise.
            frame = av.VideoFrame.from_image(picture).reformat(  # type: ignore[no-untyped-call]
                stream.width, stream.height, "yuv420p", dst_colorspace="ITU709", interpolation="AREA", threads=1
            )
            frame.pts = timestamp
            frame.time_base = _TICK
            container.mux(stream.encode(frame))

        container.mux(stream.encode())  # the frames that the encoder still holds


def _add_h264_stream(container: "OutputContainer", clip: "Clip") -> "VideoStream":
    import av

    first_frame = clip.first_frame()
    frame_rate = Fraction(len(clip.timeline.times) / clip.timeline.seconds).limit_denominator(1001)
    stream = container.add_stream("libx264", frame_rate, {"preset": "veryfast", "crf": "22", "bf": "0"})
    assert isinstance(stream, av.VideoStream)

    shrink = min(1.0, CLIP_SIDE / max(first_frame.size))
    stream.width = _nearest_even(first_frame.width * shrink)
    stream.height = _nearest_even(first_frame.height * shrink)
    stream.pix_fmt = "yuv420p"

    codec = stream.codec_context
    codec.time_base = _TICK
    codec.thread_count = 2
    codec.colorspace = 1  # BT.709
    codec.color_primaries = 1  # BT.709
    codec.color_range = 1  # limited range
    codec.color_trc = 13  # sRGB, so that a browser shows the values as they are
    return stream


def _nearest_even(side: float) -> int:
    """The yuv420p format needs even sides."""
    return max(2, round(side / 2) * 2)
