"""The share of an editing service's requests that `run` and `evaluate` keep in flight, beside a plain thread pool's.

    python -m tests.perf.run_in_flight [--cases 200] [--concurrency 16] [--side 1024] [--scale 1]

A service on this machine answers each request after 1 to 10 seconds, times `--scale`. There are three seeds. The share
is taken from the first request to the last answer, and also without the tail after the last request has started.
"""

import argparse
import base64
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import numpy as np
from PIL import Image

from editrank.media.inputs import as_png
from tests.support.files import write_benchmark
from tests.support.image_host import ImageHost

SEEDS = 3
#: Only the outputs are made, so the judge is one that needs no model.
EVALUATE = """
import base64, sys, httpx2, editrank
from editrank.judges import built_in_judges
from editrank.judges.base import JudgeKind
from editrank.media.inputs import as_png
from tests.support.fake_judge import FakeJudge

url, benchmark, concurrency = sys.argv[1:]
built_in_judges()["fake"] = JudgeKind("", lambda options: FakeJudge().spec())
client = httpx2.Client(timeout=60)

def edit(image, instruction, seed):
    reply = client.post(url, files={"image": ("source.png", as_png(image))})
    return base64.b64decode(reply.json()["data"][0]["b64_json"])

editrank.evaluate(edit, benchmark, "fake", seeds=[0, 1, 2], concurrency=int(concurrency), progress=False)
"""


def share_in_flight(spans, end, concurrency):
    start = min(came for came, _ in spans)
    return sum(min(left, end) - came for came, left in spans) / (end - start) / concurrency


def thread_pool(host, options, source):
    """It only sends and receives. It encodes, checks and saves nothing."""
    with httpx2.Client(timeout=60) as client, ThreadPoolExecutor(options.concurrency) as pool:
        files = {"image": ("source.png", source)}
        list(pool.map(lambda _: client.post(host.url, files=files), range(options.cases * SEEDS)))


def editrank(way, host, options, source, folder):
    benchmark = write_benchmark(folder / "cases", [("add", str(number)) for number in range(options.cases)])
    for path in benchmark.rglob("*.png"):
        path.write_bytes(source)

    if way == "run":
        arguments = ["-m", "editrank", "run", "painter", "--endpoint", host.url, "--benchmark", benchmark]
        arguments += ["--out", folder / "run", "--seeds", "0,1,2", "--concurrency", options.concurrency]
    else:
        arguments = ["-c", EVALUATE, host.url, benchmark, options.concurrency]
    variables = os.environ | {"EDITRANK_DATA": str(folder / "data"), "XDG_CACHE_HOME": str(folder / "cache")}
    subprocess.run([sys.executable, *map(str, arguments)], env=variables, check=True, stdout=subprocess.DEVNULL)


def measure(way, options, source):
    chance = random.Random(0)
    answer = {"data": [{"b64_json": base64.b64encode(source).decode()}]}

    def answer_slowly(form):
        form.clear()  # The host keeps its forms, and would hold every picture.
        time.sleep(chance.uniform(1, 10) * options.scale)
        return 200, answer

    with ImageHost() as host, tempfile.TemporaryDirectory() as folder:
        host.script = answer_slowly
        if way == "pool":
            thread_pool(host, options, source)
        else:
            editrank(way, host, options, source, Path(folder))

    whole = share_in_flight(host.spans, max(left for _, left in host.spans), options.concurrency)
    without_tail = share_in_flight(host.spans, max(came for came, _ in host.spans), options.concurrency)
    load = os.getloadavg()[0]
    print(f"{way}: {whole:.1%} ({without_tail:.1%} without the tail), {len(host.spans)} requests, load {load:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--concurrency", type=int, default=16)
    parser.add_argument("--side", type=int, default=1024, help="the width and height of the pictures")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("ways", nargs="*", default=["pool", "run", "evaluate"])
    options = parser.parse_args()

    # Enlarged noise takes about as long to compress as a photograph.
    pixels = np.random.default_rng(0).integers(0, 256, (options.side // 8, options.side // 8, 3), dtype=np.uint8)
    source = as_png(Image.fromarray(pixels).resize((options.side, options.side), Image.Resampling.BICUBIC))
    for way in options.ways:
        measure(way, options, source)


if __name__ == "__main__":
    main()
