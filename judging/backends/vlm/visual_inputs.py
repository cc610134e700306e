"""What a model is shown of a request, one picture or video at a time. Nothing is decoded until it is loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from judging.backends.base import Medium, Request
from judging.prompts.sizing import ClipBlocks, Sizing, Stills, VideoSizing, resized

if TYPE_CHECKING:
    from benchmarks.media.video import Clip


@dataclass(frozen=True)
class VisualInput:
    #: Equal for equal content.
    key: str
    #: "image" or "video".
    kind: str
    #: A resized picture, or a video's frames with their metadata.
    load: Callable[[], Any]
    is_source: bool
    #: Text that goes before it.
    label: str = ""


def visual_inputs_of(request: Request, sizing: Sizing, video: VideoSizing) -> list[VisualInput]:
    found = []
    for number, medium in enumerate(request.shown, 1):
        is_source = medium is request.source
        if medium.clip is None:
            found.append(VisualInput(medium.sha256, "image", partial(_picture, medium, sizing), is_source))
        elif isinstance(video, Stills):
            for at in range(video.frames):
                load, label = partial(_still, medium.clip, video.frames, at, sizing), video.label.format(number=number)
                found.append(VisualInput(f"{medium.sha256}@{at}", "image", load, is_source, "" if at else label))
        else:
            found.append(VisualInput(medium.sha256, "video", partial(_timed_frames, medium.clip, video), is_source))
    return found


def _picture(medium: Medium, sizing: Sizing) -> Image.Image:
    return resized(medium.load(), sizing)


def _still(clip: "Clip", count: int, at: int, sizing: Sizing) -> Image.Image:
    [frame] = clip.frames([clip.timeline.spread(count)[at]])
    return resized(frame, sizing)


def _timed_frames(clip: "Clip", sizing: Sizing) -> tuple[np.ndarray[Any, Any], dict[str, Any]]:
    """The processor writes each frame's time into the prompt, as its index over the rate."""
    timeline = clip.timeline
    chosen = timeline.sample()
    frames = np.stack([np.asarray(_resized_frame(frame, sizing, len(chosen))) for frame in clip.frames(chosen)])
    ticks = [round(timeline.times[index] * 10**6) for index in chosen]
    return frames, {"fps": 10**6, "frames_indices": ticks, "total_num_frames": len(timeline.times)}


def _resized_frame(frame: Image.Image, sizing: Sizing, frames: int) -> Image.Image:
    if isinstance(sizing, ClipBlocks):
        return frame.resize(sizing.frame_size(*frame.size, frames), Image.Resampling.BICUBIC)
    return resized(frame, sizing)
