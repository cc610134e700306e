"""What is odd about an output that is judged all the same."""

import math

from benchmarks.media.facts import Facts

#: Differences within these shares are rounding, or a frame lost at the end.
LENGTH_TOLERANCE, RATE_TOLERANCE = 0.05, 0.02


def unlike_source(output: Facts, source: Facts | None) -> str:
    if not (source and source.frames and source.seconds and output.frames and output.seconds):
        return ""
    flags = []
    if not math.isclose(output.seconds, source.seconds, rel_tol=LENGTH_TOLERANCE):
        flags.append(f"lasts {output.seconds:.3g} s where its source lasts {source.seconds:.3g} s")
    rate, wanted = output.frames / output.seconds, source.frames / source.seconds
    if not math.isclose(rate, wanted, rel_tol=RATE_TOLERANCE):
        flags.append(f"has {rate:.3g} frames a second where its source has {wanted:.3g}")
    return ", and ".join(flags)
