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
    #: In seconds from the first frame, never falling.
    times: tuple[float, ...]
    seconds: float

    @classmethod
    def of(cls, times: Sequence[float], last_frame_seconds: float) -> "Timeline":
        steady = tuple(time - times[0] for time in accumulate(times, max))
        timeline = cls(steady, steady[-1] + last_frame_seconds)
        if timeline.regular and steady[-1]:  # containers often lose the last frame's duration
            return cls(steady, steady[-1] * len(steady) / (len(steady) - 1))
        return timeline

    @cached_property
    def regular(self) -> bool:
        return self._jitter <= _ROUNDING

    @cached_property
    def _jitter(self) -> float:
        """The furthest that a frame is from where a steady rate would put it, in seconds."""
        step = self.times[-1] / max(1, len(self.times) - 1)
        return max(abs(time - index * step) for index, time in enumerate(self.times))

    def sample(self, most: int = 768) -> list[int]:
        """As Qwen3-VL was served: two frames a second, at least four, an even number, from the first to the last."""
        # A container that rounds its times may have cut a little off the length. One with exact times has not.
        slack = min(_ROUNDING, 3 * self._jitter + 1e-6)
        wanted = max(int((self.seconds + slack) * SAMPLES_PER_SECOND), MIN_SAMPLES)
        return self.spread(max(2, min(wanted, most, len(self.times)) // 2 * 2))

    def spread(self, count: int) -> list[int]:
        """The frames at `count` evenly spaced times."""
        return [self.at(step / max(1, count - 1)) for step in range(count)]

    def at(self, share: float) -> int:
        """At a steady rate, the frame nearest to that share of the way; otherwise the one that is then on show."""
        if self.regular:
            return round(round(share * (len(self.times) - 1), 9))
        return bisect_right(self.times, share * self.times[-1] + 1e-9) - 1
