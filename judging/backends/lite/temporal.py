"""A video's temporal score. It is a plain measure of the output's motion against the source's, and is not trained."""

from typing import Any

import numpy as np
from PIL import Image

from benchmarks.media.video import Clip

#: Raise it with any change to the measure.
TEMPORAL_VERSION = 1
SIDE = 48
#: Of a clip's contrast: changes below it are an encoder's noise.
NOISE = 0.01
#: An edit may be this many times as restless as its source at no cost.
ALLOWANCE = 1.5
#: A step is frozen where the output moves less than this share of what the source does.
STILL = 0.2
#: In seconds.
LONG_STEP = 0.5
#: Fewer frames a second than this, where the source has them, count as frozen time.
SMOOTH_RATE = 8
#: In 8-bit levels. Keeps a blank video's noise from being blown up.
_LEAST_CONTRAST = 16

Frames = np.ndarray[Any, Any]


def temporal_share(source: Clip, output: Clip) -> float:
    """From 0 to 1: steadiness, times the share of the motion that is not frozen, times the share of frames given."""
    timeline, original = output.timeline, source.timeline
    if len(timeline.times) < min(3, len(original.times)):
        return 0.0
    # Each output frame meets the source's frame from the same share of the way through.
    theirs = _small(source, [original.at(time / (timeline.times[-1] or 1)) for time in timeline.times])
    ours = _small(output, None)
    needed = min(len(original.times), SMOOTH_RATE * original.seconds)
    # Slow motion is lost in the noise from one frame to the next, so it is also looked for in longer steps.
    stride = max(1, round(LONG_STEP * len(ours) / timeline.seconds))
    frozen = max(frozen_share(theirs[::step], ours[::step]) for step in (1, stride))
    return steadiness(theirs, ours) * (1 - frozen) * min(1.0, len(ours) / needed)


def steadiness(source: Frames, output: Frames) -> float:
    """Flicker and shuffled frames both show as second differences in time that the source does not have."""
    if len(output) < 3:
        return 1.0
    theirs, ours = (float(_changes(frames, 2).mean()) + NOISE for frames in (source, output))
    return min(1.0, ALLOWANCE * theirs / ours)


def frozen_share(source: Frames, output: Frames) -> float:
    """The share of the source's motion during which the output stands still."""
    theirs, ours = _changes(source, 1), _changes(output, 1)
    motion = np.maximum(0, theirs - NOISE)
    return float(motion[ours < STILL * theirs].sum() / (motion.sum() + NOISE))


def _changes(frames: Frames, order: int) -> Frames:
    """For each step, in units of the clip's contrast, so that a darker or flatter style changes nothing."""
    contrast = max(_LEAST_CONTRAST, float(np.median([frame.std(axis=(0, 1)).mean() for frame in frames])))
    windows = (frames[start : start + order + 1].astype(np.float32) for start in range(len(frames) - order))
    return np.array([np.abs(np.diff(window, order, axis=0)).mean() / contrast for window in windows])


def _small(clip: Clip, indices: list[int] | None) -> Frames:
    return np.stack([np.asarray(frame.resize((SIDE, SIDE), Image.Resampling.BOX)) for frame in clip.frames(indices)])
