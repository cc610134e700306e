"""The metrics for Prometheus. They are read from the database, so any web process reports the whole site."""

from collections.abc import Iterator, Mapping

from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from judging.models import Spending
from leaderboard.operations import status

_JUDGE_GAUGES = {
    "workers": "Running workers that can run the judge, including remote ones.",
    "stalled": "Whether work waits for the judge that no running worker takes.",
    "drifted": "Whether the judge has been stopped, because it no longer scores as it did.",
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

        calls_left = {spent.name: spent.calls_left for spent in Spending.objects.all()}
        yield _gauge("endpoint_calls_left", "Calls until the endpoint's daily cap.", "judge", calls_left)


def _gauge(name: str, about: str, label: str, values: Mapping[str, int]) -> Metric:
    gauge = GaugeMetricFamily(f"editrank_{name}", about, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def _queues() -> list[GaugeMetricFamily]:
    gauges = {
        name: GaugeMetricFamily(f"editrank_judge_{name}", about, labels=["judge", "fingerprint"])
        for name, about in _JUDGE_GAUGES.items()
    }

    now = timezone.now()
    stalled = set(status.stalled_judges())
    drifted = status.drifted_judges()
    for queue in status.judge_queues():
        labels = [queue.judge.name, queue.judge.short_fingerprint]
        waited = now - (queue.waiting_since or now)

        gauges["workers"].add_metric(labels, queue.workers)
        gauges["stalled"].add_metric(labels, queue.judge in stalled)
        gauges["drifted"].add_metric(labels, queue.judge in drifted)
        gauges["open_runs"].add_metric(labels, queue.runs)
        gauges["waiting_jobs"].add_metric(labels, queue.jobs)
        gauges["oldest_run_seconds"].add_metric(labels, waited.total_seconds())
        gauges["recent_verdicts"].add_metric(labels, queue.verdicts)
    return list(gauges.values())
