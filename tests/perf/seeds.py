"""How often the interval of several runs holds the truth, and how often two models are told apart.

    python -m tests.perf.seeds

The scores are those of `tests.perf.coverage`, on 40 cases. A seed's effect is added to all of a run's cases, and is
given as a multiple of the standard error of one run. "Cases only" leaves the seeds out. A lead is "found" if the first
model, lifted by `LEAD` such standard errors, is clearly ahead. Every row uses the same drawn cases.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from editrank.results.comparison import Difference
from editrank.results.intervals import SeedDoubt, Seeds, estimate, estimate_mean, margin
from tests.perf.coverage import World

TRIALS = 4000
MOST_RUNS = 10
LEAD = 3
RUN_COUNTS = ((1, 1), (2, 2), (3, 3), (5, 5), (2, 1), (3, 1), (3, 2))
#: Of the first model's seeds, and of the second's.
SEED_EFFECTS = ((0, 0), (1, 1), (3, 3), (10, 10), (3, 0), (0, 3))


@cache
def _draw(trials):
    """The true score, the standard error of one run, and each trial's runs without any seed's effect."""
    world = World("unieditbench-image", (14, 13, 13))
    truth = world.draw(np.tile(world.categories, 5000))[0][:, 0].mean()
    standard_error = np.std([world.draw(world.categories)[0][:, 0].mean() for _ in range(300)])

    def run(values):
        estimates, deviations = estimate(world.protocol, values, world.categories, 0)
        return estimates[0], deviations[0].copy()

    drawn = [[run(values) for values in world.draw(world.categories, MOST_RUNS)] for _ in range(trials)]
    return truth, standard_error, drawn


def simulate(run_counts, seed_effects, trials):
    """For two equal models with these numbers of runs. Coverage and width are those of the first."""
    truth, standard_error, drawn = _draw(trials)
    chance = np.random.default_rng(1)

    found = []
    for runs in drawn:
        our_shifts, their_shifts = map(chance.normal, (0, 0), standard_error * np.array(seed_effects), run_counts)
        ours, our_deviations, our_seeds = _joined(runs, our_shifts)
        theirs, their_deviations, their_seeds = _joined(runs[::-1], their_shifts)

        error, gap = abs(ours.value - truth), ours.value - theirs.value
        doubt = SeedDoubt.of_gap(our_seeds, their_seeds)
        difference = Difference.paired(gap, our_deviations, their_deviations, ours.freedom, doubt=doubt)
        cases_only = Difference.paired(gap, our_deviations, their_deviations, ours.freedom)
        found.append(
            {
                "covered": error <= ours.margin,
                "covered, cases only": error <= margin(our_deviations, ours.freedom),
                "split": difference.verdict != "unclear",
                "split, cases only": cases_only.verdict != "unclear",
                "lead found": replace(difference, value=gap + LEAD * standard_error).verdict == "better",
                "width": ours.margin / runs[0][0].margin,
            }
        )

    shares = {key: np.mean([trial[key] for trial in found]) for key in found[0]}
    return shares | {"width": np.median([trial["width"] for trial in found])}


def _joined(runs, shifts):
    """Join as many of the runs as there are shifts."""
    estimates, deviations = zip(*runs[: len(shifts)], strict=True)
    shifted = [replace(one, value=one.value + shift) for one, shift in zip(estimates, shifts, strict=True)]
    if len(shifted) == 1:
        return shifted[0], deviations[0], Seeds()
    return estimate_mean(shifted, np.array(deviations, dtype=float))


def main():
    for run_counts in RUN_COUNTS:
        for seed_effects in SEED_EFFECTS:
            shares = simulate(run_counts, seed_effects, TRIALS)
            figures = ", ".join(f"{key} {share:.1%}" for key, share in shares.items())
            print(f"Runs {run_counts}, seed effects {seed_effects}: {figures}", flush=True)


if __name__ == "__main__":
    main()
