"""Simulated judges with noise, and whole checks for drift on them."""

from dataclasses import dataclass

import numpy as np

from editrank.judges import drift
from editrank.protocols.base import Scale

SHAPE = (drift.SENTINELS, 2)


@dataclass(frozen=True)
class NoisyJudge:
    """It gives two scores in a reply. All amounts are shares of the scale."""

    scale: Scale
    noise: float
    whole: bool = True
    #: The range of the true scores. Above 1, they are cut off at the top of the scale.
    quality: tuple[float, float] = (0.1, 0.9)
    #: How much of the noise the scores of one reply share.
    correlation: float = 0.5
    #: How often a reply is anywhere on the scale.
    flips: float = 0.0

    def replies(self, truth, generator):
        shared = generator.normal(size=(len(truth), 1)) * self.correlation**0.5
        own = generator.normal(size=truth.shape) * (1 - self.correlation) ** 0.5
        shares = truth + self.noise * (shared + own)
        shares = np.where(generator.random((len(truth), 1)) < self.flips, generator.random((len(truth), 1)), shares)

        scores = self.scale.low + shares.clip(0, 1) * (self.scale.high - self.scale.low)
        return [{"first": first, "second": second} for first, second in (scores.round() if self.whole else scores)]

    def check(self, references, truth, generator):
        """Return the finding, the sentinels and the number of calls."""
        sentinels = [drift.Sentinel(reference, []) for reference in references]
        rounds = 0
        while (finding := drift.assess(self.scale, sentinels, rounds)).state == "ask again":
            for sentinel, reply in zip(sentinels, self.replies(truth, generator), strict=True):
                sentinel.answers.append(reply)
            rounds += 1
        return finding, sentinels, rounds * len(sentinels)

    def start(self, generator):
        """Draw the true scores, and fill their reference as a first check does."""
        truth = generator.uniform(*self.quality, SHAPE)
        _, sentinels, _ = self.check([[reply] for reply in self.replies(truth, generator)], truth, generator)
        return truth, [sentinel.extended_reference() for sentinel in sentinels]


TEN = Scale(0, 10)
JUDGES = {
    "0 to 10, noise 0.5": NoisyJudge(TEN, 0.05),
    "0 to 10, noise 1": NoisyJudge(TEN, 0.1),
    "0 to 10, noise 1, the same in both dimensions": NoisyJudge(TEN, 0.1, correlation=1),
    "0 to 10, noise 1.5": NoisyJudge(TEN, 0.15),
    "0 to 10, noise 2": NoisyJudge(TEN, 0.2),
    "0 to 10, noise 1, 4 in 10 at the top": NoisyJudge(TEN, 0.1, quality=(0.5, 1.25)),
    "1 to 5, noise 0.4": NoisyJudge(Scale(1, 5), 0.1),
    "1 to 5, no noise but 1 reply in 50 at random": NoisyJudge(Scale(1, 5), 0, flips=0.02),
    "1 to 5, fractions, noise 0.1": NoisyJudge(Scale(1, 5), 0.025, whole=False),
}
#: Each moves the true scores by a tenth of the scale.
SHIFTS = {
    "Up": np.full(SHAPE, 0.1),
    "Down": np.full(SHAPE, -0.1),
    "One dimension": np.full(SHAPE, [-0.1, 0]),
    "Half up, half down": np.resize([[0.1, 0.1], [-0.1, -0.1]], SHAPE),
}


def false_alarms(judge, references, checks):
    """Check a steady judge several times against each reference. Return the share of alarms, and the calls a check."""
    generator = np.random.default_rng(1)
    alarms = []
    calls = []
    for _ in range(references):
        truth, reference = judge.start(generator)
        for _ in range(checks):
            finding, _, used = judge.check(reference, truth, generator)
            alarms.append(finding.state == "drifted")
            calls.append(used)
    return np.mean(alarms), np.mean(calls)


def noticed(judge, shift, references):
    """Return the share of shifts that the very next check notices."""
    generator = np.random.default_rng(2)
    alarms = []
    for _ in range(references):
        truth, reference = judge.start(generator)
        finding, _, _ = judge.check(reference, truth + shift, generator)
        alarms.append(finding.state == "drifted")
    return np.mean(alarms)
