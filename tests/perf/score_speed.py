"""Outputs a second through `editrank score --judge lite`, start-up included.

    python -m tests.perf.score_speed [--outputs 100] [--baseline CHECKOUT]

The outputs are 1024 x 1024 PNGs, each of a source of its own. One command scores a first model, and then another
scores a second model, whose sources the judge has seen. `--baseline` names another checkout, which takes turns.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw
from skimage import data

from tests.support.installation import Installation

THINGS = [
    "lamp",
    "boat",
    "apple",
    "chair",
    "kite",
    "dog",
    "vase",
    "clock",
    "tent",
    "drum",
    "hat",
    "sign",
    "bench",
    "fan",
]
TRAITS = ["red", "blue", "green", "old", "small", "tall", "wooden", "shiny", "white", "black", "round", "striped"]


def write_set(folder, outputs, models):
    chance, rows = random.Random(0), []
    photos = [Image.fromarray(photo()) for photo in (data.astronaut, data.cat, data.coffee, data.rocket)]
    (folder / "source").mkdir(parents=True)
    for case in range(outputs // models):
        corner = (chance.randint(0, 60), chance.randint(0, 40))
        source = photos[case % 4].resize((1024, 1024), box=(*corner, *photos[case % 4].size)).rotate(case / 50)
        source.save(folder / f"source/{case}.png", compress_level=1)
        instruction = f"Add a {chance.choice(TRAITS)} {chance.choice(THINGS)} number {case}."
        rows.append({"id": case, "category": "add", "instruction": instruction, "source": f"source/{case}.png"})
        for model in range(models):
            output, path = source.copy(), folder / f"outputs/model{model}/images/add/{case}.png"
            ImageDraw.Draw(output).circle((chance.randint(100, 900), chance.randint(100, 900)), 90, fill="red")
            path.parent.mkdir(parents=True, exist_ok=True)
            output.save(path, compress_level=1)
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return len(rows) * models


def seconds_and_gigabytes(site, outputs):
    """Score a folder, and return the time and the peak memory of the command."""
    command = [Path(sys.executable).with_name("editrank"), "score", outputs, "--benchmark", "speed"]
    started = time.perf_counter()
    process = subprocess.Popen(command, env=site.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def seconds_of_judging(site):
    return site.query("select total(seconds) from judging_verdict")[0][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--outputs", type=int, default=100)
    parser.add_argument("--baseline", type=Path)
    options = parser.parse_args()

    checkouts = {"ours": Path(__file__).parents[2]}
    if options.baseline:
        checkouts["baseline"] = options.baseline.resolve()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "speed")
        write_set(folder, 2 * options.outputs, models=2)

        sites = {}
        for name, checkout in checkouts.items():
            sites[name] = Installation(Path(scratch, name), EDITRANK_JUDGE="lite", PYTHONPATH=str(checkout))
            sites[name].run("import_benchmark", folder).check_returncode()

        for number, label in enumerate(["new sources", "seen sources"]):
            for name, site in sites.items():
                judged_before = seconds_of_judging(site)
                seconds, peak = seconds_and_gigabytes(site, folder / f"outputs/model{number}")
                judging = seconds_of_judging(site) - judged_before
                print(
                    f"{label}, {name}: {options.outputs / seconds:.2f} outputs a second, "
                    f"{options.outputs / judging:.2f} in the judge alone, {peak:.2f} GB at the peak"
                )


if __name__ == "__main__":
    main()
