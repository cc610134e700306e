"""Telling the starter, the demo that a new site comes with, from real benchmarks."""

from benchmarks.models import Benchmark


def is_starter(benchmark: Benchmark) -> bool:
    """An admin may reword the starter, or give its slug to a real benchmark. Its sample zip is what marks it."""
    return benchmark.slug == "starter" and "starter-sample" in str(benchmark.sample_outputs)
