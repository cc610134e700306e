"""How often the interval of several runs holds the truth, and how often two equal models are told apart.

    python -m tests.perf.seeds

The scores are those of `tests.perf.coverage`, on 40 cases. A seed's effect is added to all of a run's cases, and is
given as a multiple of the standard error of one run. "Cases only" is the interval that leaves the seeds out.
"""

from dataclasses import replace

import numpy as np

from editrank.results.comparison import Difference
from editrank.results.intervals import estimate, estimate_mean, margin
from tests.perf.coverage import World


def simulate(run_counts, seed_effect, trials):
    """For two equal models with these numbers of runs. Coverage and width are those of the first."""
    world = World("unieditbench-image", (14, 13, 13))
    many = np.tile(world.categories, 5000)
    truth = world.draw(many)[0][:, 0].mean()
    standard_error = np.std([world.draw(world.categories)[0][:, 0].mean() for _ in range(300)])

    found = []
    for _ in range(trials):
        runs = []
        for values in world.draw(world.categories, sum(run_counts)):
            [overall, *_], deviations = estimate(world.protocol, values, world.categories, 0)
            shift = world.chance.normal(0, seed_effect * standard_error)
            runs.append((replace(overall, value=overall.value + shift), deviations[0].astype(float)))

        ours, our_deviations, our_cases = _joined(runs[: run_counts[0]])
        theirs, their_deviations, their_cases = _joined(runs[run_counts[0] :])
        error, gap = abs(ours.value - truth), ours.value - theirs.value
        found.append(
            {
                "covered": error <= ours.margin,
                "covered, cases only": error <= margin(our_cases, ours.freedom),
                "split": Difference.paired(gap, our_deviations, their_deviations, ours.freedom).verdict != "unclear",
                "split, cases only": Difference.paired(gap, our_cases, their_cases, ours.freedom).verdict != "unclear",
                "width": ours.margin / runs[0][0].margin,
            }
        )

    shares = {key: np.mean([trial[key] for trial in found]) for key in found[0]}
    return shares | {"width": np.median([trial["width"] for trial in found])}


def _joined(runs):
    estimates, deviations = zip(*runs, strict=True)
    of_cases = np.mean(deviations, axis=0)
    if len(runs) == 1:
        return estimates[0], of_cases, of_cases

    mean, with_seeds, _ = estimate_mean(estimates, np.array(deviations))
    return mean, with_seeds, of_cases


def main():
    for run_counts in ((2, 2), (3, 3), (5, 5), (3, 1)):
        for seed_effect in (0, 1, 3):
            shares = simulate(run_counts, seed_effect, 1000)
            figures = ", ".join(f"{key} {share:.1%}" for key, share in shares.items())
            print(f"{run_counts[0]} and {run_counts[1]} runs, seed effect {seed_effect}: {figures}", flush=True)


if __name__ == "__main__":
    main()
