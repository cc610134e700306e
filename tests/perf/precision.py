"""The speed of SmolVLM2 on a CPU in each precision, and how closely its scores follow those in float32.

    python -m tests.perf.precision [--cases 48] [--precisions int8 bfloat16]

The edits are MagicBrush's, each with its own source. The precisions take turns, one batch each.
"""

import argparse
import json
import os
import time

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as the command sets it

import numpy as np
from scipy.stats import spearmanr

import editrank
from tests.support.files import SHARED

BATCH = 8


def edits(count):
    folder = SHARED / "data/magicbrush"
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text().splitlines()]
    triples = []
    for case in cases[:: len(cases) // count][:count]:
        output = next(folder.glob(f"outputs/*/images/{case['category']}/{case['id']}.*"))
        triples.append((folder / case["source"], output, case["instruction"]))
    return triples


def load(precision):
    variable = "EDITRANK_QUANTISATION" if precision.startswith(("int", "bnb")) else "EDITRANK_DTYPE"
    return editrank.load_judge("smolvlm", device="cpu", settings={variable: precision, "EDITRANK_FEATURE_DISK_MB": 0})


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--cases", type=int, default=48)
    parser.add_argument("--precisions", nargs="+", default=["int8", "bfloat16"])
    options = parser.parse_args()

    triples = edits(options.cases)
    judges = {precision: load(precision) for precision in ["float32", *options.precisions]}
    seconds = dict.fromkeys(judges, 0.0)
    scores = {precision: [] for precision in judges}

    for start in range(0, len(triples), BATCH):
        for precision, judge in judges.items():
            started = time.perf_counter()
            scores[precision] += [score.overall for score in judge.score_many(triples[start : start + BATCH])]
            seconds[precision] += time.perf_counter() - started

    for precision in judges:
        shift = np.abs(np.subtract(scores[precision], scores["float32"]))
        print(
            f"{precision:9} {len(triples) / seconds[precision]:.3f} cases a second, "
            f"{seconds['float32'] / seconds[precision]:.2f} times float32; "
            f"rank correlation {spearmanr(scores[precision], scores['float32']).statistic:.3f}, "
            f"overall score moved by {shift.mean():.3f} on average and {shift.max():.3f} at most"
        )
    print(f"The overall scores in float32 have a standard deviation of {np.std(scores['float32']):.3f}.")


if __name__ == "__main__":
    main()
