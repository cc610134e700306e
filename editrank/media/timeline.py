"""When each frame of a video is shown, and which frames a judge gets."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

#: Part of the fingerprint of every judge of video. Raise it with any change that can alter a frame or its choice.
VIDEO_DECODER_VERSION = 1
SAMPLES_PER_SECOND = 2
MIN_SAMPLES = 4
#: GIF rounds its times to hundredths of a second, and WebM to thousandths.
_ROUNDING = 0.0101


@dataclass(frozen=True)
class Timeline:
    """The time of each frame of a video, and the video's whole length."""

    #: In seconds from the first frame, never falling.
    times: tuple[float, ...]
    seconds: float

    @classmethod
    def of(cls, times: Sequence[float], last_frame_seconds: float) -> "Timeline":
        """Build a timeline from a container's timestamps, which may start anywhere and may step back."""
        rising_times = tuple(time - times[0] for time in accumulate(times, max))
        last_time = rising_times[-1]
        timeline = cls(rising_times, last_time + last_frame_seconds)

        # Containers often lose the last frame's duration. At a steady rate, it is that of every other frame.
        if timeline.regular and last_time:
            frame_count = len(rising_times)
            return cls(rising_times, last_time * frame_count / (frame_count - 1))
        return timeline

    @cached_property
    def regular(self) -> bool:
        """Whether the frames come at a steady rate."""
        return self._jitter <= _ROUNDING

    @cached_property
    def _jitter(self) -> float:
        """The furthest that a frame is from where a steady rate would put it, in seconds."""
        step = self.times[-1] / max(1, len(self.times) - 1)
        return max(abs(time - index * step) for index, time in enumerate(self.times))

    def sample(self, most: int = 768) -> list[int]:
        """The indices of the frames that a judge gets, chosen as they are when Qwen3-VL is served.

        That is two frames a second, at least four, and an even number, from the first frame to the last.
        """
        # A container that rounds its times may have cut a little off the length. One with exact times has not.
        slack = min(_ROUNDING, 3 * self._jitter + 1e-6)
        wanted_count = max(int((self.seconds + slack) * SAMPLES_PER_SECOND), MIN_SAMPLES)

        possible_count = min(wanted_count, most, len(self.times))
        even_count = max(2, possible_count // 2 * 2)
        return self.spread(even_count)

    def spread(self, count: int) -> list[int]:
        """The indices of the frames at `count` evenly spaced times."""
        return [self.at(step / max(1, count - 1)) for step in range(count)]

    def at(self, share: float) -> int:
        """The index of the frame at this share of the video, from 0 to 1.

        At a steady rate it is the nearest frame. Otherwise it is the one that is on show at that time.
        """
        if self.regular:
            # Rounding to 9 places first keeps a float's error from deciding a tie between two frames.
            position = round(share * (len(self.times) - 1), 9)
            return round(position)
        return bisect_right(self.times, share * self.times[-1] + 1e-9) - 1
