"""How the time and the memory of `verify` grow with the number of triplets, with a model that answers at once.

python -m tests.perf.pipeline_scale [10000 100000]
"""

import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import editrank
from tests.support.files import encoded
from tests.support.scripted_pipeline import Scripted, photo

#: Each triplet is another pair of these pictures, so that no answer can be used twice.
PICTURES = 1000


def measure(count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(PICTURES):
            (folder / f"{number}.jpg").write_bytes(encoded(photo(number), "JPEG"))
        with (folder / "triplets.jsonl").open("w") as table:
            for number in range(count):
                source = number % PICTURES
                output = (source + 1 + number // PICTURES) % PICTURES
                row = {"source": f"{source}.jpg", "output": f"{output}.jpg", "instruction": f"Edit {number}."}
                table.write(json.dumps(row) + "\n")

        verify = editrank.verify
        started = time.perf_counter()
        verified = verify(folder / "triplets.jsonl", folder / "out", Scripted(batch_size=16).model, progress=False)
        seconds = time.perf_counter() - started

    return verified.kept, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    first = None
    for count in map(int, sys.argv[1:] or (10_000, 100_000)):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            kept, seconds, megabytes = pool.submit(measure, count).result()
        first = first or (seconds, megabytes)
        print(f"{count:,} triplets, {kept:,} kept: {seconds:.1f} s ({seconds / first[0]:.1f}x), ", end="")
        print(f"{megabytes:.0f} MB ({megabytes / first[1]:.2f}x)", flush=True)
