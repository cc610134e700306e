"""Outputs a second through `editrank score --judge lite`, start-up included, against a baseline in the same run.

    python -m tests.perf.score_speed [--outputs 300] [--models 6]

The outputs are 1024 x 1024 PNGs, shared evenly among the models, which all edit the same sources. The baseline
does less than `lite`: it only decodes the pictures and runs the two encoders in fp32, each source once.
"""

import argparse
import json
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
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
BASELINE_OUTPUTS = 24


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


def baseline(folder, models):
    """Outputs a second, with no start-up."""
    import torch
    from transformers import AutoModel

    from judging.backends.lite.spec import DINO, SIGLIP

    siglip, dino = (AutoModel.from_pretrained(one.split("@")[0], revision=one.split("@")[1]) for one in (SIGLIP, DINO))
    outputs = sorted(folder.glob("outputs/*/images/add/*"))[:BASELINE_OUTPUTS]
    paths = outputs + sorted(folder.glob("source/*"))[: len(outputs) // models]
    started = time.perf_counter()
    with torch.inference_mode():
        for path in paths:
            pixels = torch.from_numpy(np.array(Image.open(path).resize((224, 224)))).permute(2, 0, 1)[None] / 255
            siglip.vision_model(pixels), dino(pixels)
    return len(outputs) / (time.perf_counter() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--outputs", type=int, default=300)
    parser.add_argument("--models", type=int, default=6)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, site = Path(scratch, "speed"), Installation(Path(scratch, "data"), EDITRANK_JUDGE="lite")
        count = write_set(folder, options.outputs, options.models)
        site.run("import_benchmark", folder)
        started = time.perf_counter()
        result = site.run("score", folder / "outputs", "--benchmark", "speed")
        ours = count / (time.perf_counter() - started)
        if result.returncode:
            sys.exit(result.stderr)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
        judging = site.query("select sum(seconds) from judging_verdict")[0][0]
        theirs = baseline(folder, options.models)
    print(f"{count} outputs of {options.models} models: {ours:.2f} a second, {peak:.2f} GB at the peak")
    print(f"{judging / count * ours:.0%} of the time is the judge's; the rest is start-up, checking and storing")
    print(f"baseline {theirs:.2f} a second; ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
