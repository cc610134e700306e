"""Each score's mean and spread from a reply's log-probabilities."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from benchmarks.protocols.base import Scale
from judging.backends.base import Failed, Outcome, Scored
from judging.prompts.replies import answer_start


@dataclass(frozen=True)
class Token:
    text: str
    #: The likeliest tokens at its place, itself among them, with their log-probabilities.
    top: Sequence[tuple[str, float]]


def expected_scores(tokens: Sequence[Token], written: Mapping[str, float], scale: Scale) -> Outcome:
    """`written` holds the scores as the reply has them. Steps outside the likeliest tokens count as impossible."""
    text, ends = "".join(one.text for one in tokens), list(accumulate(len(one.text) for one in tokens))
    means, doubt = {}, {}
    for key, score in written.items():
        if not scale.low <= score <= scale.high:
            return Failed(f"The judge gave {key} {score:g}, outside the scale of {scale}.")
        place = re.compile(rf'"{re.escape(key)}"\s*:\s*"?(?=\d)').search(text, answer_start(text))
        if not place or not (chances := _chances(tokens[bisect_right(ends, place.end()) :], score, scale)):
            return Failed(f"The judge's log-probabilities hold no score for {key}.")
        total = sum(chances.values())
        mean = sum(step * chance for step, chance in chances.items()) / total
        variance = sum((step - mean) ** 2 * chance for step, chance in chances.items()) / total
        means[key], doubt[key] = round(mean, 4), round(math.sqrt(variance), 4)
    return Scored(means, doubt=doubt)


def _chances(tokens: Sequence[Token], written: float, scale: Scale) -> dict[int, float]:
    chances: dict[int, float] = defaultdict(float)
    for text, logprob in tokens[0].top:
        if found := re.fullmatch(r'[\s":]*([0-9]{1,2})[\s",}]*', text):
            chances[int(found[1])] += math.exp(min(0, logprob))
    if scale.high >= 10 and 1 in chances and 10 not in chances:  # "10" may be spelled "1", "0"
        if tokens[0].text.strip(' ":') == "1" and len(tokens) > 1:
            ten = min(1, sum(math.exp(min(0, logprob)) for text, logprob in tokens[1].top if text.startswith("0")))
        else:  # what would have followed that "1" cannot be seen, so it counts as the nearer of the two
            ten = float(written > 5)
        chances[10], chances[1] = chances[1] * ten, chances[1] * (1 - ten)
    return {step: chance for step, chance in chances.items() if scale.low <= step <= scale.high and chance > 0}
