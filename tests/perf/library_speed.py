"""The library's speed against the judge's backend called directly, and its memory over many calls.

    python -m tests.perf.library_speed [--judge lite] [--outputs 200] [--callers 8] [--calls 10000]

The outputs are 1024 x 1024 PNGs, four for each source, as in a training run's groups. The backend gets them in ready
batches. The three ways take turns in rounds of 40, with their own sources, so that a drifting machine favours none.
The callers are threads of this process, and the server is `editrank serve_judge` on the same cores.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from PIL import ImageEnhance

import editrank
from editrank.evaluation.edits import make_edit
from editrank.judges import built_in_judges
from editrank.judges.base import JudgeKind
from editrank.known.starter import starter_cases
from tests.support.fake_judge import FakeJudge
from tests.support.files import noise
from tests.support.installation import free_port

ROUND = 40
GROUP = 4


def write_triples(folder, count):
    folder.mkdir()
    cases = list(starter_cases())
    triples = []
    for group in range(count // GROUP):
        case = cases[group % len(cases)]
        source = case.source.resize((1024, 1024)).rotate(group / 10)
        source.putpixel((0, 0), (len(folder.name), 0, 0))  # No way may find another's source in the judge's cache.
        source.save(folder / f"{group}.png", compress_level=1)

        for member in range(GROUP):
            output = folder / f"{group}-{member}.png"
            ImageEnhance.Color(source).enhance(member / GROUP).save(output, compress_level=1)
            triples.append((folder / f"{group}.png", output, case.instruction))
    return triples


def seconds_of(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def bare_seconds(judge, triples):
    requests = []
    for triple in triples:
        requests += make_edit(judge.protocol, *triple).requests(judge.protocol)

    backend = judge.model.backend
    batches = [requests[start : start + backend.batch_size] for start in range(0, len(requests), backend.batch_size)]
    return sum(seconds_of(backend.judge, batch) for batch in batches)


def served_seconds(remote, triples, callers):
    with ThreadPoolExecutor(callers) as pool:
        return seconds_of(lambda: list(pool.map(lambda triple: remote.score(*triple), triples)))


def measure_speed(options, folder):
    port = free_port()
    command = [Path(sys.executable).with_name("editrank"), "serve_judge", options.judge, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            judge = editrank.load_judge(options.judge)
            server.stdout.readline()
            remote = editrank.load_judge(f"http://127.0.0.1:{port}")
            for warmed in (judge, remote):
                warmed.score_many((case.source, case.exact, case.instruction) for case in starter_cases())

            ways = {
                "bare": lambda triples: bare_seconds(judge, triples),
                "score_many": lambda triples: seconds_of(judge.score_many, triples),
                "served": lambda triples: served_seconds(remote, triples, options.callers),
            }
            triples = {way: write_triples(folder / way, options.outputs) for way in ways}
            seconds = dict.fromkeys(ways, 0.0)
            for start in range(0, options.outputs, ROUND):
                for way, measure in ways.items():
                    seconds[way] += measure(triples[way][start : start + ROUND])
        finally:
            server.terminate()

    for way, total in seconds.items():
        print(
            f"{way:10} {options.outputs / total:.2f} outputs a second, {seconds['bare'] / total:.1%} of the bare speed"
        )


def measure_memory(calls):
    stand_in = FakeJudge()
    built_in_judges()["stand-in"] = JudgeKind("", lambda options: stand_in.spec())
    judge = editrank.load_judge("stand-in")

    megabytes = {}
    for call in range(1, calls + 1):
        judge.score(noise(call, (256, 256)), noise(-call - calls, (256, 256)), f"Edit {call}.")
        stand_in.batches.clear()
        if call in (calls // 10, calls // 2, calls):
            megabytes[call] = psutil.Process().memory_info().rss / 1e6
    print("Memory:", ", ".join(f"{size:.1f} MB after {call:,} calls" for call, size in megabytes.items()))


def measure_import():
    program = "import time; started = time.perf_counter(); import editrank; print(time.perf_counter() - started)"
    seconds = min(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(3))
    print(f"import editrank: {1000 * seconds:.0f} ms")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--judge", default="lite")
    parser.add_argument("--outputs", type=int, default=200)
    parser.add_argument("--callers", type=int, default=8)
    parser.add_argument("--calls", type=int, default=10_000)
    options = parser.parse_args()

    measure_import()
    measure_memory(options.calls)
    with tempfile.TemporaryDirectory() as folder:
        measure_speed(options, Path(folder))


if __name__ == "__main__":
    main()
