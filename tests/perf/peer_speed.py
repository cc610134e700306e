"""Cases a second of SmolVLM2 in EditRank and in llama.cpp servers, which are given the same work in turns.

    python -m tests.perf.peer_speed URL [URL ...] [--cases 6] [--precisions float32 int8]

A case is a source, an output and four questions, each read from one token's probabilities. A peer may reuse whatever it
has cached, and only its own count of the model's time is taken. EditRank decodes and resizes its files inside the time.
Then a second model's outputs are scored. For those, EditRank has the sources only on disk, as after a restart.
"""

import argparse
import base64
import io
import math
import os
import tempfile
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as the command sets it

import httpx2
import numpy as np

from editrank.judges.base import Options
from editrank.judges.prompts.rubric import LEAD, RubricPrompt
from editrank.judges.vlm import smolvlm
from tests.perf.judge_speed import picabench, requests_of

ROUNDS = {"first model": 0, "second model": 1}


def load(precision, folder):
    variable = "EDITRANK_QUANTISATION" if precision == "int8" else "EDITRANK_DTYPE"
    return smolvlm(Options({variable: precision}, folder)).load(lambda *_: None)


def our_scores(judge, request):
    """Returns the scores, and the seconds that they took."""
    judge.engine.features.cache.clear()
    started = time.perf_counter()
    [outcome] = judge.judge([request])
    return list(outcome.scores.values()), time.perf_counter() - started


def peer_bodies(encoder, marker, request):
    """One request for each dimension, with our text and our resized pictures."""
    pictures = []
    for visual in encoder.visual_inputs(request):
        file = io.BytesIO()
        visual.load().save(file, "PNG", compress_level=1)
        pictures.append(base64.b64encode(file.getvalue()).decode())

    before, after = encoder.frame(request)
    opening = before.replace(encoder.placeholder("image"), marker) + RubricPrompt().opening(request)

    bodies = []
    for dimension in request.question.dimensions:
        text = opening + dimension.wording(request.protocol.scale) + after + LEAD
        prompt = {"prompt_string": text, "multimodal_data": pictures}
        bodies.append({"prompt": prompt, "n_predict": 1, "n_probs": 20, "cache_prompt": True})
    return bodies


def peer_scores(client, bodies):
    scores = []
    seconds = 0
    for body in bodies:
        answer = client.post("/completion", json=body).raise_for_status().json()
        seconds += answer["timings"]["prompt_ms"] / 1000

        [first_token] = answer["completion_probabilities"]
        steps = [token for token in first_token["top_logprobs"] if token["token"] in list("012345")]
        odds = [math.exp(token["logprob"]) for token in steps]
        scores.append(np.average([int(token["token"]) for token in steps], weights=odds))
    return scores, seconds


def compare(urls, count, precisions, folder):
    judges = {precision: load(precision, folder) for precision in precisions}
    clients = {url: httpx2.Client(base_url=url, timeout=600) for url in urls}
    markers = {url: client.get("/props").json()["media_marker"] for url, client in clients.items()}
    encoder = judges[precisions[0]].encoder

    def ways_to_score(request):
        ways = {precision: partial(our_scores, judge, request) for precision, judge in judges.items()}
        for url, client in clients.items():
            ways[url] = partial(peer_scores, client, peer_bodies(encoder, markers[url], request))
        return ways

    warm_up, *cases = picabench(count + 1)
    for score in ways_to_score(requests_of([warm_up], [0])[0]).values():
        score()

    scores = defaultdict(list)
    for label, editor in ROUNDS.items():
        seconds = Counter()
        for request in requests_of(cases, [editor]):
            for name, score in ways_to_score(request).items():
                new_scores, spent = score()
                scores[name] += new_scores
                seconds[name] += spent

        best_peer = min(seconds[url] for url in urls)
        for name, spent in seconds.items():
            print(f"{label:14}{name:24}{count / spent:7.3f} cases/s {best_peer / spent:5.2f} x the best peer")

    for name, values in scores.items():
        shift = np.abs(np.subtract(values, scores[precisions[0]])).mean()
        print(f"{name}: its scores differ from those in {precisions[0]} by {shift:.3f} on average.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("urls", nargs="+", metavar="URL")
    parser.add_argument("--cases", type=int, default=6)
    parser.add_argument("--precisions", nargs="+", default=["float32", "int8"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(options.urls, options.cases, options.precisions, Path(folder))


if __name__ == "__main__":
    main()
