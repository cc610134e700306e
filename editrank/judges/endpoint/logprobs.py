"""Works out each score's mean and standard deviation from a reply's log-probabilities."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from editrank.judges.base import Failed, Outcome, Scored
from editrank.judges.prompts.replies import answer_start
from editrank.protocols.base import Scale


@dataclass(frozen=True)
class Token:
    """One token of a reply."""

    text: str
    #: The likeliest tokens at its place, itself among them, with their log-probabilities.
    top: Sequence[tuple[str, float]]


def expected_scores(tokens: Sequence[Token], written: Mapping[str, float], scale: Scale) -> Outcome:
    """Replace each score that the reply has `written` by the mean of the distribution at its place.

    A server lists only the likeliest tokens, so a step that is not among them counts as impossible.
    """
    means = {}
    score_std = {}
    for key, score in written.items():
        if not scale.low <= score <= scale.high:
            return Failed(f"The judge gave {key} {score:g}, outside the scale of {scale}.")

        score_tokens = _tokens_from_score(tokens, key)
        probabilities = _step_probabilities(score_tokens, score, scale) if score_tokens else {}
        if not probabilities:
            return Failed(f"The judge's log-probabilities hold no score for {key}.")

        total = sum(probabilities.values())
        mean = sum(step * probability for step, probability in probabilities.items()) / total
        variance = sum((step - mean) ** 2 * probability for step, probability in probabilities.items()) / total
        means[key] = round(mean, 4)
        score_std[key] = round(math.sqrt(variance), 4)

    return Scored(means, score_std=score_std)


def _tokens_from_score(tokens: Sequence[Token], key: str) -> Sequence[Token]:
    """Return the reply's tokens from the one that holds the first digit of this key's score. Empty if it has none."""
    text = "".join(token.text for token in tokens)
    up_to_score = re.compile(rf'"{re.escape(key)}"\s*:\s*"?(?=\d)').search(text, answer_start(text))
    if not up_to_score:
        return []

    token_ends = list(accumulate(len(token.text) for token in tokens))
    return tokens[bisect_right(token_ends, up_to_score.end()) :]


def _step_probabilities(tokens: Sequence[Token], written: float, scale: Scale) -> dict[int, float]:
    """Return the probability of each step at the place of the first token. They need not sum to 1."""
    probabilities: dict[int, float] = defaultdict(float)
    for text, logprob in tokens[0].top:
        number = re.fullmatch(r'[\s":]*([0-9]{1,2})[\s",}]*', text)
        if number:
            probabilities[int(number[1])] += _probability(logprob)

    # "10" may be spelled as "1" and then "0". The probability of "1" is then shared between 1 and 10.
    if scale.high >= 10 and 1 in probabilities and 10 not in probabilities:
        share_of_ten = _share_of_ten(tokens, written)
        probabilities[10] = probabilities[1] * share_of_ten
        probabilities[1] *= 1 - share_of_ten

    return {
        step: probability
        for step, probability in probabilities.items()
        if scale.low <= step <= scale.high and probability > 0
    }


def _share_of_ten(tokens: Sequence[Token], written: float) -> float:
    """Return the probability that a "1" at the place of the first token goes on with a "0"."""
    wrote_a_one = tokens[0].text.strip(' ":') == "1"
    if wrote_a_one and len(tokens) > 1:
        return min(1, sum(_probability(logprob) for text, logprob in tokens[1].top if text.startswith("0")))

    # What would have followed the "1" cannot be seen. So it counts as 1 or 10, whichever is nearer the written score.
    return 1.0 if written > 5 else 0.0


def _probability(logprob: float) -> float:
    return math.exp(min(0, logprob))
