"""What a model is shown of a request, one picture or video at a time. Nothing is decoded until it is loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from editrank.judges.base import Request
from editrank.judges.prompts.sizing import ClipBlocks, Sizing, Stills, VideoSizing, resized
from editrank.media.inputs import Medium

if TYPE_CHECKING:
    from editrank.media.video import Clip


@dataclass(frozen=True)
class VisualInput:
    """One picture or video in a prompt."""

    #: Inputs with equal content have equal keys.
    key: str
    #: "image" or "video".
    kind: str
    #: Gives a resized picture, or a video's frames with their metadata.
    load: Callable[[], Any]
    is_source: bool
    #: Text that goes before it.
    label: str = ""


def visual_inputs_of(
    request: Request, sizing: Sizing, video: VideoSizing, *, in_full: bool = False
) -> list[VisualInput]:
    """List what the model is shown, in order. With `Stills`, each video becomes several pictures.

    `in_full` adds the case's further pictures, for a prompt that says what they are.
    """
    # These are the same for every model, and so worth keeping. A later turn's source is a model's own output.
    of_the_case = [medium for _, medium in request.pictures]
    if not request.earlier:
        of_the_case.append(request.source)

    visuals = []
    for number, medium in enumerate(request.shown_in_full if in_full else request.shown, 1):
        is_source = any(medium is kept for kept in of_the_case)

        if medium.clip is None:
            visuals.append(picture_input(medium, sizing, is_source))
        elif isinstance(video, Stills):
            for index in range(video.frames):
                load = partial(_still, medium.clip, video.frames, index, sizing)
                label = video.label.format(number=number) if index == 0 else ""
                visuals.append(VisualInput(f"{medium.sha256}@{index}", "image", load, is_source, label))
        else:
            visuals.append(VisualInput(medium.sha256, "video", partial(_timed_frames, medium.clip, video), is_source))
    return visuals


def picture_input(medium: Medium, sizing: Sizing, is_source: bool) -> VisualInput:
    return VisualInput(medium.sha256, "image", partial(_picture, medium, sizing), is_source)


def _picture(medium: Medium, sizing: Sizing) -> Image.Image:
    return resized(medium.load(), sizing)


def _still(clip: "Clip", count: int, index: int, sizing: Sizing) -> Image.Image:
    """Decode one of `count` frames that are spread over the clip."""
    frame_index = clip.timeline.spread(count)[index]
    [frame] = clip.frames([frame_index])
    return resized(frame, sizing)


def _timed_frames(clip: "Clip", sizing: Sizing) -> tuple[np.ndarray[Any, Any], dict[str, Any]]:
    """Return a video's sampled frames, as (frames, height, width, 3), and the metadata for the processor."""
    timeline = clip.timeline
    indices = timeline.sample()
    frames = np.stack([np.asarray(_resized_frame(frame, sizing, len(indices))) for frame in clip.frames(indices)])

    # The processor writes each frame's time into the prompt, as its index over the rate. Giving microseconds as the
    # indices makes that the true time, even where the rate varies.
    microseconds = [round(timeline.times[index] * 10**6) for index in indices]
    return frames, {"fps": 10**6, "frames_indices": microseconds, "total_num_frames": len(timeline.times)}


def _resized_frame(frame: Image.Image, sizing: Sizing, frames: int) -> Image.Image:
    if isinstance(sizing, ClipBlocks):
        return frame.resize(sizing.frame_size(*frame.size, frames), Image.Resampling.BICUBIC)
    return resized(frame, sizing)
