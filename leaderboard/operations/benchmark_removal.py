"""Removing a benchmark for good, with its cases, boards, entries and files."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from benchmarks import storage
from benchmarks.models import Asset, Benchmark, Case
from benchmarks.services.assets import delete_unused
from judging.models import Job, Run, Verdict
from judging.queue.runs import lock_runs
from judging.services.judges import forget_features
from leaderboard.models import Board, CaseImport, Output, Submission, Upload
from leaderboard.models.submissions import BASELINE_KEY
from leaderboard.operations.clean_up import unused_assets
from leaderboard.uploads.archives import delete_archive

#: Rows in one query. SQLite limits the number of a query's parameters.
_BATCH = 900


@dataclass(frozen=True)
class BenchmarkContents:
    """What would be lost with a benchmark."""

    versions: int
    cases: int
    submissions: int
    published: int

    def __str__(self) -> str:
        return (
            f"{self.versions:,} version{pluralize(self.versions)}, {self.cases:,} case{pluralize(self.cases)} with "
            f"sources, and the outputs and scores of {self.submissions:,} submission{pluralize(self.submissions)}, "
            f"{self.published:,} of them published"
        )


def benchmark_contents(benchmark: Benchmark) -> BenchmarkContents:
    submissions = Submission.objects.filter(version__benchmark=benchmark).exclude(editor__key=BASELINE_KEY)
    return BenchmarkContents(
        versions=benchmark.versions.count(),
        cases=Case.objects.filter(version__benchmark=benchmark).count(),
        submissions=submissions.count(),
        published=submissions.exclude(published_at=None).count(),
    )


def remove_benchmark(benchmark: Benchmark) -> None:
    """Delete a benchmark and all that belongs to it, including the final results of its challenge.

    Files and verdicts that another benchmark also uses are kept. Backups are not touched.
    """
    if final := Benchmark.objects.filter(final_of__benchmark=benchmark).first():
        remove_benchmark(final)

    with transaction.atomic():
        if not Benchmark.objects.select_for_update().filter(pk=benchmark.pk).exists():
            return
        assets = _assets_of(benchmark)
        _delete_entries(benchmark)

        # The admin's history quotes instructions, so it must go too.
        LogEntry.objects.filter(
            content_type=ContentType.objects.get_for_model(Benchmark), object_id=str(benchmark.pk)
        ).delete()
        files = [job.archive_name for job in benchmark.caseimport_set.only("pk")]
        if benchmark.sample_outputs:
            files.append(str(benchmark.sample_outputs.name))
        Benchmark.objects.filter(pk=benchmark.pk).delete()

    for name in files:
        storage.delete(name)
    assets -= _staged_sources(CaseImport.objects.all())
    for batch in _in_batches(assets):
        delete_unused(unused_assets().filter(pk__in=batch), grace=timedelta())
    forget_features()  # They hold small copies of the sources.


def _assets_of(benchmark: Benchmark) -> set[str]:
    sources = Asset.objects.filter(cases__version__benchmark=benchmark).values_list("pk", flat=True)
    outputs = Output.objects.filter(case__version__benchmark=benchmark).exclude(asset=None)
    further_pictures = Asset.objects.filter(versions__benchmark=benchmark).values_list("pk", flat=True)
    staged = _staged_sources(benchmark.caseimport_set.all())
    return {*sources, *further_pictures, *outputs.values_list("asset", flat=True), *staged}


def _staged_sources(imports: QuerySet[CaseImport]) -> set[str]:
    """The sources of imported zips that a curator has not yet applied."""
    sources: set[str] = set()
    for cases in imports.values_list("cases", flat=True):
        sources.update(case["source"] for case in cases)
        sources.update(sha256 for case in cases for _, sha256 in case.get("pictures", ()))
    return sources


def _delete_entries(benchmark: Benchmark) -> None:
    submissions = Submission.objects.filter(version__benchmark=benchmark)
    list(submissions.select_for_update(of=["self"]).values_list("pk"))  # locks them, and then their runs
    run_ids = list(Run.objects.filter(entry__board__version__benchmark=benchmark).values_list("pk", flat=True))
    for batch in _in_batches(sorted(run_ids)):
        lock_runs(batch)

    jobs = Job.objects.filter(case__version__benchmark=benchmark)
    verdicts = set(jobs.exclude(verdict=None).values_list("verdict", flat=True))

    uploads = Upload.objects.filter(version__benchmark=benchmark)
    for upload in uploads:
        delete_archive(upload)
    submissions.delete()
    uploads.delete()
    jobs.delete()
    for batch in _in_batches(run_ids):
        Run.objects.filter(pk__in=batch).delete()
    Board.objects.filter(version__benchmark=benchmark).delete()

    # A verdict's reasons describe the pictures, so it must go unless another benchmark's job uses it.
    for batch in _in_batches(verdicts):
        Verdict.objects.filter(pk__in=batch, jobs=None).delete()


def _in_batches(keys: Iterable[Any]) -> list[list[Any]]:
    listed = list(keys)
    return [listed[start : start + _BATCH] for start in range(0, len(listed), _BATCH)]
