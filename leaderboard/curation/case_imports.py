"""Imports that a curator starts in the admin. The curation worker does the slow part."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import IO, cast

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from benchmarks import storage
from benchmarks.errors import RefusalError
from benchmarks.importers import read_any
from benchmarks.importers.contents import contents_of
from benchmarks.importers.folder import TABLES
from benchmarks.importers.records import Dataset
from benchmarks.media.decode import UnreadableError
from benchmarks.models import Benchmark
from benchmarks.services import drafts
from benchmarks.services.comparison import Comparison, compare
from benchmarks.services.describing import describe
from benchmarks.services.disclosure import disclosure
from benchmarks.services.imports import Imported, import_source
from benchmarks.services.staging import StagedCase, stage
from judging.queue import leases, policy
from judging.queue.messages import wake_workers
from leaderboard.intake.members import Member
from leaderboard.intake.paths import is_hidden, parts_of
from leaderboard.intake.zips import open_zip
from leaderboard.models import CaseImport, User
from leaderboard.uploads.background import ProgressReporter, change_state, giving_back_after_outage
from leaderboard.uploads.expected_files import site_limits
from leaderboard.uploads.receiving import KEEP_UNCONFIRMED

State = CaseImport.State


def start_download(name: str, owner: User) -> CaseImport:
    job = CaseImport.objects.create(source=name, owner=owner)
    _nudge(job)
    return job


def receive_zip(benchmark: Benchmark, file: UploadedFile, owner: User) -> CaseImport:
    name = file.name or "cases.zip"
    open_zip(cast(IO[bytes], file), name, site_limits())
    # It counts as failed until its file is whole, so that no worker reads half of it.
    job = CaseImport.objects.create(source=name, benchmark=benchmark, owner=owner, state=State.FAILED)
    storage.save(job.archive_name, cast(IO[bytes], file))
    retry(job)
    return job


def retry(job: CaseImport) -> None:
    if change_state(job, State.FAILED, State.READING):
        _nudge(job)


def process_import(pk: int) -> None:
    if not leases.claim(CaseImport.objects.filter(pk=pk, state=State.READING)):
        return
    job = CaseImport.objects.get(pk=pk)
    try:
        with giving_back_after_outage(job), ProgressReporter(job) as working:
            if job.benchmark is None:
                message = "\n".join(map(summary, import_source(job.source, working.stage)))
                change_state(job, State.READING, State.DONE, message=message)
            else:
                dataset, staged = _read_zip(job, job.benchmark, working)
                found = {"cases": [asdict(case) for case in staged], "about": dict(dataset.about)}
                if change_state(job, State.READING, State.READY, message="\n".join(dataset.notices), **found):
                    storage.delete(job.archive_name)
    except RefusalError as error:
        change_state(job, State.READING, State.FAILED, message=str(error))


def summary(imported: Imported) -> str:
    version = imported.version
    headline = (
        f"{'Imported' if imported.created else 'Nothing has changed in'} {version.benchmark.slug}, "
        f"version {version.number}: {version.cases.count():,} cases in {version.categories.count()} categories, "
        f"under {version.protocol_key}. {version.note}"
    )
    return "\n".join([headline.strip(), *imported.notices, disclosure(version)])


def preview(job: CaseImport) -> Comparison:
    """What `apply` would do to the draft now."""
    comparison, _ = preview_with_effects(job)
    return comparison


def preview_with_effects(job: CaseImport) -> tuple[Comparison, list[str]]:
    """Also says, in whole sentences, what would change of the benchmark itself, and what would then be public.

    The import is done and undone, so the preview cannot differ from `apply`.
    """
    with transaction.atomic():
        benchmark, changed_fields = _describe_benchmark(job)
        comparison = _merge(job, benchmark)

        effects = []
        for key in changed_fields:
            value = getattr(benchmark, key)
            effects.append(f"The zip sets {key} to: {', '.join(value) if isinstance(value, list) else value}")
        effects.append(disclosure(drafts.open_draft(benchmark)))
        transaction.set_rollback(True)
    return comparison, effects


@transaction.atomic
def apply(job: CaseImport) -> Comparison:
    if not change_state(job, State.READY, State.DONE, cases=[]):
        raise RefusalError(f"{job} is not waiting to be added.")
    benchmark, _ = _describe_benchmark(job)
    return _merge(job, benchmark)


def discard(job: CaseImport) -> None:
    name = job.archive_name
    if CaseImport.objects.filter(pk=job.pk).exclude(state=State.READING).delete()[0]:
        storage.delete(name)


def sweep_imports() -> None:
    for job in CaseImport.objects.filter(state=State.READING, available_at__lte=timezone.now()):
        if job.attempts < policy.MAX_ATTEMPTS:
            _nudge(job)
        else:
            change_state(
                job, State.READING, State.FAILED, message="The worker stopped three times. Its log has the cause."
            )
    for job in CaseImport.objects.filter(created_at__lt=timezone.now() - KEEP_UNCONFIRMED).defer("cases"):
        discard(job)


def _nudge(job: CaseImport) -> None:
    wake_workers("leaderboard.tasks.advance_import", job.pk)


def _describe_benchmark(job: CaseImport) -> tuple[Benchmark, list[str]]:
    """Saves what the zip says of its benchmark. Returns the benchmark, and the names of the fields that changed."""
    assert job.benchmark_id is not None
    benchmark = Benchmark.objects.select_for_update().get(pk=job.benchmark_id)
    changed_fields = describe(benchmark, job.about)
    benchmark.save(update_fields=changed_fields)
    return benchmark, changed_fields


def _merge(job: CaseImport, benchmark: Benchmark) -> Comparison:
    draft = drafts.open_draft(benchmark)
    before = list(draft.all_cases())
    drafts.merge_cases(draft, [StagedCase(**case) for case in job.cases], {})
    return compare(before, list(draft.all_cases()))


def _read_zip(job: CaseImport, benchmark: Benchmark, working: ProgressReporter) -> tuple[Dataset, list[StagedCase]]:
    version = benchmark.draft() or benchmark.latest_version()
    assert version is not None, "a benchmark starts with a draft"
    with tempfile.TemporaryDirectory(dir=settings.EDITRANK_DATA / "tmp") as scratch:
        with storage.open_file(job.archive_name) as file:
            root = _unpack(open_zip(file, job.source, site_limits()).members, Path(scratch), working)
        if not (datasets := read_any(root)):
            raise RefusalError(f"{job.source} holds none of {', '.join(TABLES)}. {contents_of(root)}")
        if not (fitting := [one for one in datasets if one.protocol in (None, version.protocol_key)]):
            advice = "" if benchmark.latest_version() else " Change its protocol under Settings, and try again."
            raise RefusalError(
                f"{job.source} is for {datasets[0].protocol}, and {benchmark} uses {version.protocol_key}.{advice}"
            )
        dataset = fitting[0]
        return dataset, stage(dataset.records, version.protocol, partial(working.stage, "Reading sources"))


def _unpack(members: Sequence[Member], scratch: Path, working: ProgressReporter) -> Path:
    """Returns the folder of the topmost table of cases. `open_zip` has refused links and paths that climb."""
    paths = []
    for done, member in enumerate(members, 1):
        if not is_hidden(member.path):
            paths.append(path := scratch.joinpath(*parts_of(member.path)))
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with member.open() as stream, path.open("xb") as copy:
                    shutil.copyfileobj(stream, copy)
            except UnreadableError as error:
                raise RefusalError(f"{member.path} {error}.") from error
            except OSError as error:
                raise RefusalError(f"{member.path} cannot be unpacked: {error.strerror}.") from error
        working.stage("Unpacking", done, len(members))
    tables = (path.parent for path in paths if path.name.lower() in TABLES)
    return min(tables, key=lambda folder: len(folder.parts), default=scratch)
