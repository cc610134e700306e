"""How often `score --best` finds the best model, and with what share of the calls, beside plain doubling rounds.

    python -m tests.perf.best                 # simulated benchmarks
    python -m tests.perf.best scores.csv      # real marks, with the columns case_id, category, model and followed

A shuffle is another order of the same cases. The best model is the one with the highest mean on all of them.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from editrank.protocols.arithmetic import OVERALL, case_metrics
from editrank.protocols.base import Arithmetic, Dimension, Protocol, Question, Scale
from editrank.results.comparison import rank
from editrank.results.dropping import FIRST_ROUND, Bounds, Rounds
from editrank.results.intervals import estimate

QUESTION = Question("followed", (Dimension("followed", "Followed", "Was the instruction followed?"),))
PROTOCOL = Protocol("marks", "Marks", Scale(0, 1), (QUESTION,), Arithmetic("The mean."), ("followed",))


def metrics_of(scores):
    return [case_metrics(PROTOCOL, row[:, None]) for row in scores]


def by_the_product(scores, categories, seed):
    """Return the winner, and the share of the calls. `scores` has the shape (models, cases)."""
    values = metrics_of(scores)
    is_judged = np.zeros(scores.shape, dtype=bool)

    def judge(models, sample):
        is_judged[np.ix_(models, sample)] = True
        return [[Bounds(values[model][sample], values[model][sample])] for model in models]

    dropped = Rounds(PROTOCOL, OVERALL, categories, seed).run(len(scores), judge)
    left = [model for model in range(len(scores)) if model not in dropped]
    return max(left, key=lambda model: scores[model].mean()), is_judged.mean()


def by_doubling(scores, categories, seed):
    """Rounds of doubling size, which drop each model that the ranking's paired test puts behind another."""
    values = metrics_of(scores)
    is_judged = np.zeros(scores.shape, dtype=bool)
    order = np.random.default_rng(seed).permutation(scores.shape[1])

    left = np.arange(len(scores))
    size = FIRST_ROUND
    while len(left) > 1 and not is_judged[left].all():
        sample = order[:size]
        is_judged[np.ix_(left, sample)] = True
        estimates = [estimate(PROTOCOL, values[model][sample], np.zeros(len(sample)), 0) for model in left]
        deviations = np.array([by_metric[0] for _, by_metric in estimates])
        ranks = rank([totals[0].value for totals, _ in estimates], deviations, len(sample) - 1)
        left = left[~ranks.leads.any(axis=0)]
        size *= 2
    return max(left, key=lambda model: scores[model].mean()), is_judged.mean()


def simulated(skills, cases, chance, *, pass_or_fail=False):
    """A score is the model's skill, plus the case's ease, plus luck."""
    quality = np.array(skills)[:, None] + chance.normal(0, 0.7, cases) + chance.normal(0, 0.7, (len(skills), cases))
    return (quality > 0).astype(float) if pass_or_fail else (0.5 + quality / 5).clip(0, 1)


def near_tie(scores, tied, chance):
    """Give the first `tied` models the same scores on different cases, and the first of them the least of leads."""
    scores[1:tied] = [chance.permutation(scores[0]) for _ in range(1, tied)]
    scores[0, np.argmin(scores[0])] += 0.001
    return scores


def rare_failures(cases, chance):
    """The second model is a little ahead on nearly every case, and loses by failing outright on a few."""
    scores = np.array([np.full(cases, 0.88), np.full(cases, 0.9)])
    scores[1, chance.permutation(cases)[: cases // 40]] = 0
    return scores


SIMULATIONS = {
    "2 in a near tie": lambda chance: near_tie(simulated([0] * 2, 600, chance), 2, chance),
    "8 in a near tie": lambda chance: near_tie(simulated([0] * 8, 600, chance), 8, chance),
    "3 in a near tie, 5 behind": lambda chance: near_tie(simulated([0] * 3 + [-0.6] * 5, 600, chance), 3, chance),
    "4 in a near tie, rare passes": lambda chance: near_tie(
        simulated([-1.8] * 4, 600, chance, pass_or_fail=True), 4, chance
    ),
    "rare failures": lambda chance: rare_failures(600, chance),
    "6 checkpoints": lambda chance: simulated(-np.geomspace(1, 0.05, 6), 600, chance),
    "6 checkpoints, 100 cases": lambda chance: simulated(-np.geomspace(1, 0.05, 6), 100, chance),
    "30 checkpoints": lambda chance: simulated(-np.geomspace(1.5, 0.05, 30), 600, chance),
    "10 models, pass or fail": lambda chance: simulated(np.linspace(-1, 0, 10), 600, chance, pass_or_fail=True),
}


def measure(rule, scores, categories, shuffles):
    """Return the share of the shuffles that found the best model, and the mean share of the calls."""
    means = scores.mean(axis=1)
    winners, shares = zip(*(rule(scores, categories, seed) for seed in range(shuffles)), strict=True)
    return np.mean(means[list(winners)] == means.max()), np.mean(shares)


def read_marks(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    marks = {(row["model"], row["case_id"]): float(row["followed"]) for row in rows}
    categories = {row["case_id"]: row["category"] for row in rows}
    models = sorted({row["model"] for row in rows})
    return np.array([[marks[model, case] for case in categories] for model in models]), list(categories.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("marks", nargs="?")
    parser.add_argument("--shuffles", type=int, default=200)
    options = parser.parse_args()

    if options.marks:
        benchmarks = {options.marks: read_marks(options.marks)}
    else:
        benchmarks = {}
        for name, simulate in SIMULATIONS.items():
            scores = simulate(np.random.default_rng(0))
            benchmarks[name] = (scores, np.arange(scores.shape[1]) % 6)

    for name, (scores, categories) in benchmarks.items():
        for rule in (by_the_product, by_doubling):
            found, calls = measure(rule, scores, categories, options.shuffles)
            print(f"{name:32} {rule.__name__:16} found {found:6.1%} with {calls:6.1%} of the calls", flush=True)


if __name__ == "__main__":
    main()
