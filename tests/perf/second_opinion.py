"""How often a second opinion marks an entry: under two fair judges, and when its owner picked by the first judge.

    python -m tests.perf.second_opinion

An output's true quality is its model's skill, plus its case's ease, plus the luck of that attempt. A judge sees the
quality with noise of its own, and reports it on a scale from 0 to 5 in its own manner.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from editrank.results.comparison import rank
from editrank.results.intervals import _resample_weights
from editrank.results.opinions import Opinion, compare_opinions

LUCK = 0.7
CASES = (20, 58, 200, 800)


@dataclass(frozen=True)
class Judge:
    noise: float = 0.7
    manner: Callable = lambda seen: 2.5 + seen

    def score(self, quality, chance):
        return self.manner(quality + chance.normal(0, self.noise, quality.shape)).clip(0, 5)


PLAIN = Judge()
FAIR_JUDGES = {
    "alike": PLAIN,
    "four times as noisy": Judge(noise=2.8),
    "nearly without noise": Judge(noise=0.1),
    "lenient, with a ceiling": Judge(manner=lambda seen: 4.3 + seen),
    "a fifth of the spread": Judge(manner=lambda seen: 2.5 + seen / 5),
    "harsh, on a curve": Judge(manner=lambda seen: np.exp(seen) / 3),
    "pass or fail": Judge(manner=lambda seen: 5.0 * (seen > 0.5)),
}


def opinion(scores):
    """`scores` has the shape (models, cases)."""
    cases = scores.shape[1]
    means = scores.mean(axis=1)
    resampled = scores @ _resample_weights((0,) * cases, 0).T / cases
    return Opinion(means.round(10).tolist(), (resampled - means[:, None]).astype(np.float16), cases - 1)


def qualities(skills, cases, chance):
    """The true quality of each model's output on each case."""
    expected = skills[:, None] + chance.normal(0, 0.7, cases)
    return expected + chance.normal(0, LUCK, expected.shape)


def false_marks(second, models, cases, spread, trials):
    """The share of entries that are marked. `spread` is the standard deviation of the models' skills."""
    chance = np.random.default_rng([models, cases])
    marks = []
    for _ in range(trials):
        quality = qualities(chance.normal(0, spread, models), cases, chance)
        opinions = compare_opinions(opinion(PLAIN.score(quality, chance)), opinion(second.score(quality, chance)))
        marks += opinions.depends_on_judge
    return np.mean(marks)


def picked(tries, cases, trials, models=13):
    """How often the entry is marked whose owner picked the best of `tries` by the first judge, and how often others.

    Its tries are equally good, so all that it gains is the first judge's noise. It comes from the lower middle.
    """
    chance = np.random.default_rng([tries, cases])
    owner = models // 3
    marks = []
    for _ in range(trials):
        quality = qualities(np.linspace(-0.8, 0.8, models), cases, chance)
        first = PLAIN.score(quality, chance)
        first[owner] = PLAIN.score(np.tile(quality[owner], (tries, 1)), chance).max(axis=0)
        marks.append(compare_opinions(opinion(first), opinion(PLAIN.score(quality, chance))).depends_on_judge)
    return np.mean(marks, axis=0)[owner], np.delete(marks, owner, axis=1).mean()


def cost(models=500):
    """The time of a second opinion in which the judges have tastes of their own, and that of one ranking."""
    chance = np.random.default_rng(0)
    quality = qualities(chance.normal(0, 0.5, models), 800, chance)
    first = opinion(PLAIN.score(quality, chance))
    second = opinion(PLAIN.score(quality + chance.normal(0, 0.2, (models, 1)), chance))

    started = time.process_time()
    rank(first.scores, first.deviations, first.freedom)
    ranked = time.process_time()
    compare_opinions(first, second)
    return time.process_time() - ranked, ranked - started


def main():
    for name, second in FAIR_JUDGES.items():
        shares = {
            (models, cases, spread): false_marks(second, models, cases, spread, trials=600 // models)
            for models in (2, 3, 8, 50)
            for cases in CASES
            for spread in (0, 0.05, 0.5)
        }
        worst = max(shares, key=shares.get)
        print(
            f"Second judge {name}: {np.mean(list(shares.values())):.1%} marked; at most {shares[worst]:.1%}, "
            "with {} models, {} cases and a spread of {}".format(*worst)
        )

    for tries in (2, 4, 8):
        found = {cases: picked(tries, cases, trials=200) for cases in CASES}
        cells = [f"{cases} cases {owner:.0%} (others {others:.1%})" for cases, (owner, others) in found.items()]
        print(f"Best of {tries}: {', '.join(cells)}")

    seconds, baseline = cost()
    print(f"500 entries: {seconds:.2f} s, which is {seconds / baseline:.0f} times one ranking")


if __name__ == "__main__":
    main()
