"""Prometheus metrics. They are read from the database, so any web process gives those of the whole site."""

from collections.abc import Iterator, Mapping

from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from judging.models import Spending
from leaderboard.operations import status

_OF_A_JUDGE = {
    "workers": "Running workers that can run the judge.",
    "open_runs": "Runs that wait for the judge.",
    "waiting_jobs": "Their unanswered questions.",
    "oldest_run_seconds": "The age of the oldest of them.",
    "recent_verdicts": "Verdicts of the last five minutes.",
}


class SiteCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        yield _gauge("up", "Whether the service answers.", "service", status.reachable_services())
        yield _gauge("processes", "Running background processes.", "kind", status.running_processes())
        failed = {"entry": status.failed_entries().count(), "upload": status.failed_uploads().count()}
        yield _gauge("failed", "Work that was given up, and waits for a retry.", "kind", failed)
        yield GaugeMetricFamily("editrank_busy_uploads", "Uploads with intake.", status.busy_uploads().count())
        yield from _queues()
        dollars = CounterMetricFamily("editrank_endpoint_dollars", "Spent at the endpoint.", labels=["judge"])
        for spent in Spending.objects.all():
            dollars.add_metric([spent.name], spent.dollars)
        yield dollars


def _gauge(name: str, about: str, label: str, values: Mapping[str, int]) -> Metric:
    gauge = GaugeMetricFamily(f"editrank_{name}", about, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def _queues() -> list[GaugeMetricFamily]:
    labels, now = ["judge", "fingerprint"], timezone.now()
    gauges = [GaugeMetricFamily(f"editrank_judge_{name}", about, labels=labels) for name, about in _OF_A_JUDGE.items()]
    for line in status.judge_queues():
        age = (now - (line.waiting_since or now)).total_seconds()
        for gauge, value in zip(gauges, (line.workers, line.runs, line.jobs, age, line.verdicts), strict=True):
            gauge.add_metric([line.judge.name, line.judge.short_fingerprint], value)
    return gauges
