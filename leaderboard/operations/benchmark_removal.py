"""Removing a benchmark for good, with all that it has brought to the site.

Files, verdicts and judges are shared between benchmarks by their hashes. Whatever lets go of one leaves a `Trace`, and
so does the removal itself as it deletes rows. It then deletes what those traces name, unless another benchmark uses it.
"""

from datetime import timedelta
from functools import partial
from typing import Any

from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize

from benchmarks import storage
from benchmarks.models import Asset, Benchmark, Case, Category, Trace
from benchmarks.services.assets import delete_unused
from editrank.errors import RefusalError
from editrank.pipeline.work import batches
from editrank.protocols import all_protocols
from judging.models import Judge, Run, Verdict
from judging.queue.drift_checks import sweep_checks
from judging.queue.runs import lock_runs
from judging.services.judges import forget_features
from leaderboard.accounts import rights
from leaderboard.curation import case_imports
from leaderboard.curation.rubric_trials import delete_old_trials
from leaderboard.models import Attempt, Board, CaseImport, Challenge, Editor, Event, Submission, Upload, User
from leaderboard.models.submissions import BASELINE_KEY
from leaderboard.operations.upkeep import unused_assets

PERMISSION = rights.BENCHMARK_PERMISSIONS[rights.Action.REMOVE_BENCHMARK]
#: Rows in one query. SQLite limits the number of a query's parameters.
_BATCH = 900


def benchmark_contents(benchmark: Benchmark) -> str:
    """Say what would be lost with a benchmark."""
    versions = benchmark.versions.count()
    cases = Case.objects.filter(version__benchmark=benchmark).count()
    submissions = Submission.objects.filter(version__benchmark=benchmark).exclude(editor__key=BASELINE_KEY)
    sent = submissions.count()
    published = submissions.exclude(published_at=None).count()
    return (
        f"{versions:,} version{pluralize(versions)}, {cases:,} case{pluralize(cases)} with sources, "
        f"and the outputs and scores of {sent:,} submission{pluralize(sent)}, {published:,} of them published"
    )


def why_kept(benchmark: Benchmark, user: User) -> str:
    """Say why someone who has the right to remove a benchmark cannot remove this one. The text is empty if they can."""
    if benchmark.sealed:
        return "These are a challenge's final results. They can be removed only with its benchmark."
    if user.has_perm(PERMISSION):
        return ""

    if Challenge.objects.filter(benchmark=benchmark, revealed_at__isnull=False).exists():
        return "Its challenge's final results have been revealed, so only an admin can remove it."
    if benchmark.traces.filter(kind=Trace.Kind.PUBLIC_RANKS).exists():
        return "Its ranks have been public, and others may have cited them. So only an admin can remove it."
    return ""


@transaction.atomic
def remove_as(benchmark: Benchmark, user: User) -> None:
    """Remove a benchmark at a user's request."""
    list(Challenge.objects.select_for_update().filter(benchmark=benchmark))  # A reveal must not come in between.
    locked = Benchmark.objects.select_for_update().filter(pk=benchmark.pk).first()
    if locked is None:
        return

    rights.require(user, rights.Action.REMOVE_BENCHMARK, locked)
    if reason := why_kept(locked, user):
        raise RefusalError(reason)
    remove_benchmark(locked)


@transaction.atomic
def remove_benchmark(benchmark: Benchmark) -> None:
    """Delete a benchmark and all that belongs to it, including the final results of its challenge.

    Models, judges, verdicts and files that another benchmark also uses are kept. Backups are not touched.
    """
    if final := Benchmark.objects.filter(final_of__benchmark=benchmark).first():
        remove_benchmark(final)

    itself = Benchmark.objects.filter(pk=benchmark.pk)
    if not itself.select_for_update().exists():
        return

    editor_ids = _editor_ids(benchmark)
    _trace_cases_and_judges(benchmark)

    _delete_log_of(itself)
    _delete_log_of(Category.objects.filter(version__benchmark=benchmark))
    _delete_log_of(Submission.objects.filter(version__benchmark=benchmark))
    _delete_log_of(Editor.objects.filter(benchmark=benchmark))
    _delete_imports(benchmark)
    _delete_entries(benchmark)

    fingerprints = _its_alone(benchmark, Trace.Kind.JUDGE)
    verdict_keys = _its_alone(benchmark, Trace.Kind.VERDICT)
    asset_hashes = _its_alone(benchmark, Trace.Kind.ASSET)
    itself.delete()
    delete_old_trials()

    _delete_models(editor_ids)
    sweep_checks()  # A check that has lost its jobs would keep its judge from being deleted.
    _delete_judges(fingerprints)
    # A verdict's reasons describe the pictures.
    for batch in batches(verdict_keys, _BATCH):
        Verdict.objects.filter(pk__in=batch, jobs=None).delete()

    if benchmark.sample_outputs:
        transaction.on_commit(partial(storage.delete, str(benchmark.sample_outputs.name)))
    transaction.on_commit(partial(_delete_assets, asset_hashes))


def trace_files(row: Submission | CaseImport) -> None:
    """Leave traces of the files of a submission or an import that is about to be deleted."""
    if isinstance(row, Submission):
        hashes = row.outputs.exclude(asset=None).values_list("asset", flat=True)
        Trace.remember(row.version.benchmark_id, Trace.Kind.ASSET, hashes)
    elif row.benchmark_id:
        Trace.remember(row.benchmark_id, Trace.Kind.ASSET, _staged_files(row))


def trace_public_ranks(benchmark: Benchmark) -> None:
    """Leave a trace if a benchmark that is about to be made private has shown visitors an entry."""
    submissions = Submission.objects.filter(version__benchmark=benchmark.pk, version__benchmark__private=False)
    was_published = Q(published_at__isnull=False) | Q(events__kind=Event.Kind.PUBLISH)
    if benchmark.pk and submissions.filter(was_published).exclude(editor__key=BASELINE_KEY).exists():
        Trace.remember(benchmark.pk, Trace.Kind.PUBLIC_RANKS, [""])


def _staged_files(job: CaseImport) -> set[str]:
    """The files of an imported zip that a curator has not yet applied."""
    sources = {case["source"] for case in job.cases}
    further_pictures = {sha256 for case in job.cases for _, sha256 in case.get("pictures", ())}
    return sources | further_pictures


def _trace_cases_and_judges(benchmark: Benchmark) -> None:
    sources = Asset.objects.filter(cases__version__benchmark=benchmark).values_list("pk", flat=True)
    further_pictures = Asset.objects.filter(versions__benchmark=benchmark).values_list("pk", flat=True)
    Trace.remember(benchmark.pk, Trace.Kind.ASSET, [*sources, *further_pictures])

    judges = Judge.objects.filter(
        Q(boards__version__benchmark=benchmark) | Q(runs__trial__version__benchmark=benchmark)
    )
    Trace.remember(benchmark.pk, Trace.Kind.JUDGE, judges.values_list("fingerprint", flat=True).distinct())


def _its_alone(benchmark: Benchmark, kind: Trace.Kind) -> list[str]:
    """The keys of the benchmark's traces that no other benchmark has."""
    others = Trace.objects.filter(kind=kind).exclude(benchmark=benchmark).values("key")
    return list(benchmark.traces.filter(kind=kind).exclude(key__in=others).values_list("key", flat=True))


def _editor_ids(benchmark: Benchmark) -> set[int]:
    """The models that were sent to the benchmark. A deleted submission has left its attempt."""
    submitted = Submission.objects.filter(version__benchmark=benchmark).values_list("editor", flat=True)
    attempted = Attempt.objects.filter(benchmark=benchmark).values_list("editor", flat=True)
    return {*submitted, *attempted}


def _delete_log_of(rows: QuerySet[Any]) -> None:
    """The admin's log quotes instructions, rubrics and names."""
    log = LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(rows.model))
    for batch in batches(map(str, rows.values_list("pk", flat=True)), _BATCH):
        log.filter(object_id__in=batch).delete()


def _delete_imports(benchmark: Benchmark) -> None:
    imports = CaseImport.objects.filter(benchmark=benchmark)
    for job in imports.only("pk"):
        transaction.on_commit(partial(case_imports.delete_files, job))
    imports.delete()


def _delete_entries(benchmark: Benchmark) -> None:
    submissions = Submission.objects.filter(version__benchmark=benchmark)
    list(submissions.select_for_update(of=["self"]).values_list("pk"))  # locks them, and then their runs
    runs = Run.objects.filter(Q(entry__board__version__benchmark=benchmark) | Q(trial__version__benchmark=benchmark))
    run_ids = sorted(runs.values_list("pk", flat=True))
    for batch in batches(run_ids, _BATCH):
        lock_runs(batch)

    uploads = Upload.objects.filter(version__benchmark=benchmark)
    for upload in uploads:
        upload.delete_archive()
    submissions.delete()
    uploads.delete()
    for batch in batches(run_ids, _BATCH):
        Run.objects.filter(pk__in=batch).delete()
    Board.objects.filter(version__benchmark=benchmark).delete()


def _delete_models(editor_ids: set[int]) -> None:
    """Delete those of these models that were sent to no other benchmark, with their former names."""
    for batch in batches(editor_ids, _BATCH):
        unused = Editor.objects.filter(pk__in=batch, submissions=None, attempts=None)
        names = Editor.objects.filter(Q(pk__in=unused) | Q(renamed_to__in=unused))
        _delete_log_of(names)
        names.delete()


def _delete_judges(fingerprints: list[str]) -> None:
    """Delete those of these judges that hold a rubric or a wording of their own, and that nothing uses."""
    unused = Judge.objects.filter(fingerprint__in=fingerprints, boards=None, runs=None)
    for judge in unused:
        if judge.prompts or judge.protocol_key not in all_protocols():
            judge.verdicts.all().delete()
            judge.delete()


def _delete_assets(hashes: list[str]) -> None:
    staged_elsewhere: set[str] = set()
    for job in CaseImport.objects.only("cases"):
        staged_elsewhere |= _staged_files(job)

    for batch in batches(set(hashes) - staged_elsewhere, _BATCH):
        delete_unused(unused_assets().filter(pk__in=batch), grace=timedelta())
    forget_features()  # They hold small copies of the sources.
