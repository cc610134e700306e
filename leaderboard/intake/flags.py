"""What is odd about an output that is judged all the same."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from benchmarks.media.facts import Facts
from leaderboard.intake.report import Match, ModelReport

#: Differences within these shares are rounding, or a frame lost at the end.
LENGTH_TOLERANCE, RATE_TOLERANCE = 0.05, 0.02
UNCHANGED = "is a copy of its source"
BLANK = "is blank: it shows a single colour"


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


def flag_repeats(models: Sequence[ModelReport]) -> None:
    """Each output that shows the same as another is flagged with one of them. Copies of sources are flagged already."""
    alike: dict[str, list[tuple[ModelReport, Match]]] = defaultdict(list)
    for model in models:
        for match in model.matched:
            if not match.unchanged:
                alike[match.pixels].append((model, match))

    def flagged(model: ModelReport, match: Match) -> Match:
        twins = (pair for pair in alike[match.pixels] if pair[1] is not match)
        if match.unchanged or not (twin := next(twins, None)):
            return match
        other, target = twin[0], twin[1].target
        language = "" if other.language == model.language else f" ({target.language})"
        # Another model of the upload may stay private, so it is not named.
        whose = "the output" if other.name == model.name else "another model's output"
        flag = f"is the same as {whose} for {target.category}/{target.stem}{language}"
        return replace(match, warning=", and ".join(filter(None, (match.warning, flag))))

    for model in models:
        model.matched = [flagged(model, match) for match in model.matched]
