"""The time and peak memory of a command together with its children."""

import contextlib
import time
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB at the peak"


def measured(command, environment=None, status=0, **options):
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), env=environment, **options)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.01)
    assert process.returncode == status, command
    return Cost(time.perf_counter() - started, peak / 1e6)
