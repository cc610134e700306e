"""A video's temporal score. It is a plain measure of the output's motion against the source's, and is not trained."""

from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from editrank.media.video import Clip

#: Raise it with any change to the measure.
TEMPORAL_VERSION = 1
#: A video's other scores are the mean of this many frames' scores as pictures.
VIDEO_FRAMES = 4
#: Frames are compared as squares of this many pixels a side.
SIDE = 48
#: A change below this share of a clip's contrast is the video encoder's noise.
NOISE = 0.01
#: An edit may be this many times as restless as its source at no cost.
ALLOWANCE = 1.5
#: A step is frozen where the output moves less than this share of what the source does.
STILL = 0.2
#: The length, in seconds, of the longer steps in which slow motion is looked for.
LONG_STEP = 0.5
#: Fewer frames a second than this, where the source has them, count as frozen time.
SMOOTH_RATE = 8
#: In 8-bit levels. Keeps a blank video's noise from being blown up.
_LEAST_CONTRAST = 16

#: (frames, SIDE, SIDE, 3), in 8-bit levels.
Frames = np.ndarray[Any, Any]


def temporal_share(source: "Clip", output: "Clip") -> float:
    """Return the temporal score, from 0 to 1.

    It is the product of the steadiness, the share of the motion that is not frozen, and the share of the needed frames
    that the output has.
    """
    source_times = source.timeline.times
    output_times = output.timeline.times
    if len(output_times) < min(3, len(source_times)):
        return 0.0

    # Each output frame is compared with the source's frame from the same share of the way through.
    last_time = output_times[-1] or 1
    source_indices = [source.timeline.at(time / last_time) for time in output_times]
    source_frames = _small_frames(source, source_indices)
    output_frames = _small_frames(output, None)

    # Slow motion is lost in the noise from one frame to the next, so it is also looked for in longer steps.
    long_stride = max(1, round(LONG_STEP * len(output_frames) / output.timeline.seconds))
    frozen = max(frozen_share(source_frames[::stride], output_frames[::stride]) for stride in (1, long_stride))

    frames_needed = min(len(source_times), SMOOTH_RATE * source.timeline.seconds)
    frame_share = min(1.0, len(output_frames) / frames_needed)
    return steadiness(source_frames, output_frames) * (1 - frozen) * frame_share


def steadiness(source: Frames, output: Frames) -> float:
    """Return 1 for an output that is about as calm as its source, and less for a more restless one.

    Flicker and shuffled frames both show as second differences in time that the source does not have.
    """
    if len(output) < 3:
        return 1.0

    source_restlessness = float(_changes(source, order=2).mean()) + NOISE
    output_restlessness = float(_changes(output, order=2).mean()) + NOISE
    return min(1.0, ALLOWANCE * source_restlessness / output_restlessness)


def frozen_share(source: Frames, output: Frames) -> float:
    """Return the share of the source's motion during which the output stands still."""
    source_changes = _changes(source, order=1)
    output_changes = _changes(output, order=1)

    motion = np.maximum(0, source_changes - NOISE)
    is_frozen = output_changes < STILL * source_changes
    return float(motion[is_frozen].sum() / (motion.sum() + NOISE))


def _changes(frames: Frames, order: int) -> Frames:
    """Return the mean size of the first or second difference in time, for each step.

    The unit is the clip's contrast, so that a darker or flatter style changes nothing.
    """
    frame_contrasts = [frame.std(axis=(0, 1)).mean() for frame in frames]
    contrast = max(_LEAST_CONTRAST, float(np.median(frame_contrasts)))

    changes = []
    for start in range(len(frames) - order):
        window = frames[start : start + order + 1].astype(np.float32)
        changes.append(np.abs(np.diff(window, order, axis=0)).mean() / contrast)
    return np.array(changes)


def _small_frames(clip: "Clip", indices: list[int] | None) -> Frames:
    """Decode and shrink the frames at these indices. None takes every frame."""
    return np.stack([np.asarray(frame.resize((SIDE, SIDE), Image.Resampling.BOX)) for frame in clip.frames(indices)])
