"""Writing and reading a benchmark's traces. `Trace` says what they are for."""

from collections.abc import Iterable

from benchmarks.models import Trace


def remember(benchmark_id: int, kind: Trace.Kind, keys: Iterable[str]) -> None:
    rows = [Trace(benchmark_id=benchmark_id, kind=kind, key=key) for key in sorted(set(keys))]
    Trace.objects.bulk_create(rows, batch_size=300, ignore_conflicts=True)


def remembered(benchmark_id: int, kind: Trace.Kind) -> set[str]:
    return set(Trace.objects.filter(benchmark=benchmark_id, kind=kind).values_list("key", flat=True))
