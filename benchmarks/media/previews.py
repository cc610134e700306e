"""The re-encoded copies that pages show. An uploaded file itself is never served as part of a page."""

from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

if TYPE_CHECKING:
    from benchmarks.media.video import Clip

#: Longest side in pixels, largest first. A video's are of its first frame.
PREVIEW_SIZES = {"large": 2048, "small": 560}
CLIP, CLIP_SIDE = "clip", 960


def preview_name(size: str) -> str:
    return f"{size}.mp4" if size == CLIP else f"{size}.jpg"


def preview_path(folder: Path, size: str) -> Path:
    return folder / preview_name(size)


def write_previews(image: Image.Image, folder: Path) -> None:
    """Shrinks `image` in place."""
    for size, side in PREVIEW_SIZES.items():
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
        image.save(preview_path(folder, size), "JPEG", quality=88, subsampling="4:4:4")


def write_clip(clip: "Clip", folder: Path) -> None:
    """H.264 that any browser plays, made of the very frames that a judge draws from, at their own times."""
    import av

    first, tick, times = clip.first_frame(), Fraction(1, 90_000), clip.timeline.times
    shrink = min(1.0, CLIP_SIDE / max(first.size))
    with av.open(preview_path(folder, CLIP), "w", "mp4", options={"movflags": "+faststart"}) as container:
        rate = Fraction(len(times) / clip.timeline.seconds).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "22", "bf": "0"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = (max(2, round(side * shrink / 2) * 2) for side in first.size)
        codec = stream.codec_context
        stream.pix_fmt, codec.time_base, codec.thread_count = "yuv420p", tick, 2
        codec.colorspace = codec.color_primaries = codec.color_range = 1  # BT.709, limited range
        codec.color_trc = 13  # sRGB, so that a browser shows the values as they are
        pts = -1
        for time, picture in zip(times, clip.frames(), strict=True):
            frame = av.VideoFrame.from_image(picture).reformat(  # type: ignore[no-untyped-call]
                stream.width, stream.height, "yuv420p", dst_colorspace="ITU709", interpolation="AREA", threads=1
            )
            frame.pts = pts = max(pts + 1, round(time / tick))
            frame.time_base = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
