"""How often the gate fails equal models, and how often it catches a worse one.

    python -m tests.perf.gate                 # simulated benchmarks
    python -m tests.perf.gate scores.csv      # real marks, with the columns case_id, category, model and followed

Real models are made equal by swapping a pair's marks on a random half of the cases.
"""

import argparse
import csv
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from editrank.cases.benchmark import Benchmark, Case
from editrank.judges.base import JudgeFacts
from editrank.protocols.base import Arithmetic, Dimension, Protocol, Question, Scale
from editrank.results.case_result import CaseResult
from editrank.results.gate import gate
from editrank.results.result import Result
from editrank.results.seeds import join_runs

QUESTION = Question("followed", (Dimension("followed", "Followed", "Was the instruction followed?"),))
ONE_TO_FIVE = Protocol("marks", "Marks", Scale(1, 5), (QUESTION,), Arithmetic("The mean."), ("followed",))
PASS_OR_FAIL = Protocol("passes", "Passes", Scale(0, 1), (QUESTION,), Arithmetic("The mean."), ("followed",))

UNEVEN = [1, 2, 3, 5, 5, 5, 6, 6, 7, 8, 8, 9, 10, 12, 15, 20, 25, 30, 50, 80]


def benchmark_of(categories, protocol=ONE_TO_FIVE):
    cases = [Case(str(number), key, "", {}, key, "", ("",), None) for number, key in enumerate(categories)]
    return Benchmark("simulated", protocol, "en", cases, cases, lambda: "simulated")


def result_of(name, benchmark, scores):
    protocol = benchmark.protocol
    marked = zip(benchmark, scores, strict=True)
    cases = [CaseResult(protocol, case, "ok", {"followed": float(score)}) for case, score in marked]
    return Result(name, benchmark, JudgeFacts("marks", "marks", protocol), cases)


def simulated(
    chance, sizes, *, protocol=ONE_TO_FIVE, candidates=1, seeds=1, old_seeds=0, seed_luck=0.0, loss=0.0, only_in=None
):
    """Run the gate once. An output's quality is the case's ease plus luck, and most outputs get the top score.

    `seed_luck` moves a whole category in one run. The candidates' quality is lower by `loss`, in the category at
    `only_in` or else in all. The reference has `old_seeds` runs, or else as many as they have.
    """
    numbers = np.repeat(np.arange(len(sizes)), sizes)
    benchmark = benchmark_of([f"c{number}" for number in numbers], protocol)
    ease = chance.normal(0.8, 0.7, len(numbers))

    def run(name, lower_by):
        luck = chance.normal(0, 0.7, len(numbers)) + chance.normal(0, seed_luck, len(sizes))[numbers]
        quality = ease + luck - lower_by
        scores = quality > 0 if protocol is PASS_OR_FAIL else np.round(3.5 + 1.5 * quality).clip(1, 5)
        return result_of(name, benchmark, scores)

    def model(name, lower_by, runs=seeds):
        return join_runs([run(name, lower_by) for _ in range(runs)])

    losses = loss if only_in is None else loss * (numbers == only_in)
    return gate([model(f"new {number}", losses) for number in range(candidates)], model("old", 0, old_seeds or seeds))


SIMULATIONS = {
    "Equal: 2 categories of 20": partial(simulated, sizes=[20, 20]),
    "Equal: 8 categories of 7": partial(simulated, sizes=[7] * 8),
    "Equal: 20 categories of 5": partial(simulated, sizes=[5] * 20),
    "Equal: 20 categories of 1 to 80": partial(simulated, sizes=UNEVEN),
    "Equal: pass or fail, 2 categories of 6": partial(simulated, sizes=[6, 6], protocol=PASS_OR_FAIL),
    "Equal: pass or fail, 20 categories of 1 to 80": partial(simulated, sizes=UNEVEN, protocol=PASS_OR_FAIL),
    "Equal: 5 candidates, 4 categories of 5 to 40": partial(simulated, sizes=[5, 10, 20, 40], candidates=5),
    "Equal: 3 seeds, 4 categories of 25": partial(simulated, sizes=[25] * 4, seeds=3),
    "Equal: 3 seeds that move categories": partial(simulated, sizes=[25] * 8, seeds=3, seed_luck=0.4),
    "Equal: 2 seeds that move categories": partial(simulated, sizes=[25] * 8, seeds=2, seed_luck=0.4),
    "Equal: 3 seeds against 1, moving categories": partial(
        simulated, sizes=[25] * 8, seeds=3, old_seeds=1, seed_luck=0.4
    ),
    "Worse everywhere: 4 categories of 10": partial(simulated, sizes=[10] * 4, loss=0.3),
    "Worse everywhere: 4 categories of 50": partial(simulated, sizes=[50] * 4, loss=0.3),
    "Worse in 1 of 8 categories of 7": partial(simulated, sizes=[7] * 8, loss=1.0, only_in=0),
    "Worse in 1 of 8 categories of 25": partial(simulated, sizes=[25] * 8, loss=1.0, only_in=0),
    "Worse with 2 seeds: everywhere, 4 categories of 50": partial(simulated, sizes=[50] * 4, seeds=2, loss=0.3),
    "Worse with 3 seeds: everywhere, 4 categories of 50": partial(simulated, sizes=[50] * 4, seeds=3, loss=0.3),
    "Worse with 2 seeds: in 1 of 8 categories of 25": partial(simulated, sizes=[25] * 8, seeds=2, loss=1.0, only_in=0),
    "Worse with 3 seeds: in 1 of 8 categories of 25": partial(simulated, sizes=[25] * 8, seeds=3, loss=1.0, only_in=0),
}


def real_trials(path):
    marks = defaultdict(dict)
    with Path(path).open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            marks[row["model"]][row["category"], row["case_id"]] = float(row["followed"])
    cases = sorted(set.intersection(*map(set, marks.values())))
    scores = np.array([[of_model[case] for case in cases] for of_model in marks.values()])
    benchmark = benchmark_of([category for category, _ in cases], PASS_OR_FAIL)

    def swapped(chance, passes_lost=0.0):
        pair = chance.permuted(scores[chance.choice(len(scores), 2, replace=False)], axis=0)
        pair[0] *= chance.random(len(cases)) >= passes_lost
        return gate(result_of("new", benchmark, pair[0]), result_of("old", benchmark, pair[1]))

    return {
        f"Equal: real pairs, {len(cases)} cases in {len(benchmark.categories)} categories": swapped,
        "Worse: real pairs, a fifth of the passes lost": partial(swapped, passes_lost=0.2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scores", nargs="?")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--only", default="", help="run only the rows whose name holds this")
    options = parser.parse_args()

    for name, trial in (real_trials(options.scores) if options.scores else SIMULATIONS).items():
        if options.only not in name:
            continue
        chance = np.random.default_rng(0)
        failed, gaps = [], []
        for _ in range(options.trials):
            found = trial(chance)
            failed.append(not found)
            gaps.append([check.difference.value for check in found.models[0].checks[:2]])
        whole, first = np.mean(gaps, axis=0)
        print(f"{name}: fails {np.mean(failed):.1%}. Mean gap {whole:.2f}, first category {first:.2f}", flush=True)


if __name__ == "__main__":
    main()
