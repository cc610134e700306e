"""Small videos, written with PyAV."""

import io
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from editrank.media.video import Clip

FORMATS = {
    "mp4": ("mp4", "libx264", "yuv420p"),
    "mov": ("mov", "libx264", "yuv420p"),
    "webm": ("webm", "libvpx-vp9", "yuv420p"),
    "gif": ("gif", "gif", "gray"),
}


def numbered(count=20, size=(64, 48)):
    """Grey frames, each ten levels brighter than the one before."""
    return [Image.new("RGB", size, (10 * number % 256,) * 3) for number in range(count)]


def number_of(frame):
    return round(np.asarray(frame).mean() / 10)


def video(frames, suffix="mp4", rate=10, times=None, options=None):
    """`times` gives each frame its own time in seconds."""
    (muxer, codec, pixels), file, tick = (
        FORMATS[suffix],
        io.BytesIO(),
        Fraction(1, 1000) if times else 1 / Fraction(rate),
    )
    with av.open(file, "w", muxer, options=options) as container:
        stream = container.add_stream(codec, rate, {"crf": "12"} if suffix != "gif" else {})
        (stream.width, stream.height), stream.pix_fmt, stream.codec_context.time_base = frames[0].size, pixels, tick
        for index, picture in enumerate(frames):
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = round(times[index] / tick) if times else index, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def clip(data):
    return Clip(lambda: io.BytesIO(data))
