"""Imports that a curator starts in the admin. The curation worker does the slow part.

There are two kinds. A download imports a known benchmark, and goes from READING to DONE. A zip of cases for an existing
benchmark stops at READY, so that the curator can preview it before it is applied to the benchmark's draft. A zip of
plain pictures goes the same way, once a model has proposed its cases.
"""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import IO, cast

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.template.defaultfilters import pluralize
from django.utils import timezone

from benchmarks import storage
from benchmarks.models import Benchmark
from benchmarks.services import drafts, proposals
from benchmarks.services.comparison import Comparison, compare
from benchmarks.services.disclosure import disclosure
from benchmarks.services.imports import Imported, check_same_wording, describe, import_source, kept_values
from benchmarks.services.staging import StagedCase, notices_of, stage
from benchmarks.services.versions import unused_parts
from editrank.cases.about import describing_files
from editrank.cases.folder import TABLES, MappingError, read_dataset
from editrank.cases.options import TableOptions, as_fields
from editrank.cases.records import BadRowsError, Dataset
from editrank.cases.sources import NOT_THE_PUBLISHED_SET, count_warning, read_any
from editrank.cases.tables.limits import ON_A_SITE
from editrank.cases.tables.reader import contents_of, is_table
from editrank.cases.tables.trial import try_tables
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.judges.base import Failed
from editrank.judges.forms import Answers, FillsForms, Form
from editrank.media.decode import UnreadableError
from editrank.outputs.archives import open_zip
from editrank.outputs.bundles import Member
from editrank.outputs.paths import is_hidden, parts_of
from editrank.pipeline.model import Model, batch_size_for
from editrank.pipeline.propose import LEFT_OUT, Plan, write_proposals
from editrank.pipeline.taxonomy import UNICBENCH, taxonomy_from_text
from editrank.pipeline.work import Shard
from editrank.progress import Progress
from editrank.protocols import DEFAULT_PROTOCOL, definitions, get_protocol
from judging.models import Judge
from judging.queue import leases, policy
from judging.queue.processes import wake_workers
from judging.services.judges import backend_for, configured_spec, register_judge
from judging.services.metering import DailyCapError, judges_at_daily_cap, metered, spending_of
from leaderboard.models import CaseImport, User
from leaderboard.uploads.background import ProgressReporter, change_state, giving_back_after_outage, put_off
from leaderboard.uploads.expected_files import site_limits
from leaderboard.uploads.receiving import KEEP_UNCONFIRMED

State = CaseImport.State
#: The curation worker does nothing else meanwhile, so larger sets are for `editrank propose`.
MAX_PICTURES = 500
_LISTED_LINES = 20


def start_download(name: str, owner: User) -> CaseImport:
    """Start to download and import the named benchmark."""
    job = CaseImport.objects.create(source=name, owner=owner)
    _wake_curation_worker(job)
    return job


def receive_zip(
    benchmark: Benchmark,
    file: UploadedFile,
    owner: User,
    options: TableOptions | None = None,
    proposal: Mapping[str, object] | None = None,
) -> CaseImport:
    """Store a zip of cases for a benchmark, and have the worker read it. With a `proposal`, it holds pictures."""
    name = file.name or "cases.zip"
    bundle = open_zip(cast(IO[bytes], file), name, site_limits())  # refuses a bad zip at once
    if proposal and sum(not is_hidden(member.path) for member in bundle.members) > MAX_PICTURES:
        raise RefusalError(f"{name} has over {MAX_PICTURES} files. For more, use `editrank propose`.")

    # The import counts as failed until its file is whole, so that no worker reads half of it.
    job = CaseImport.objects.create(
        source=name,
        benchmark=benchmark,
        owner=owner,
        state=State.FAILED,
        proposal=proposal or {},
    )
    storage.save(job.archive_name, cast(IO[bytes], file))
    retry(job, options or TableOptions())
    return job


def retry(job: CaseImport, options: TableOptions) -> None:
    """Hand a failed import to the worker again, to read its table with these options."""
    fields = {"columns": dict(options.columns), "split": options.split, "encoding": options.encoding or ""}
    if change_state(job, State.FAILED, State.READING, **fields):
        _wake_curation_worker(job)


def process_import(pk: int) -> None:
    """Claim an import, and download or read it."""
    if not leases.claim(CaseImport.objects.filter(pk=pk, state=State.READING)):
        return

    job = CaseImport.objects.get(pk=pk)
    try:
        with giving_back_after_outage(job), ProgressReporter(job) as progress:
            if job.benchmark is None:
                summaries = [summary(imported) for imported in import_source(job.source, progress.stage)]
                change_state(job, State.READING, State.DONE, message="\n".join(summaries))
            else:
                _prepare_zip(job, job.benchmark, progress)
    except DailyCapError as error:
        put_off(job, f"{error} This goes on by itself at midnight UTC, or when an admin raises the cap")
    except MappingError as error:
        # The page then offers the suggested mapping for the next try.
        change_state(job, State.READING, State.FAILED, message=str(error), columns=error.columns)
    except RefusalError as error:
        change_state(job, State.READING, State.FAILED, message=str(error))


def _prepare_zip(job: CaseImport, benchmark: Benchmark, progress: ProgressReporter) -> None:
    """Keep the zip's cases on the import's row, ready for the preview, and delete the zip."""
    dataset, staged_cases = _read_zip(job, benchmark, progress)
    notices = [*dataset.notices, count_warning(dataset), *notices_of(staged_cases)]
    is_ready = change_state(
        job,
        State.READING,
        State.READY,
        message="\n".join(filter(None, notices)),
        cases=[asdict(case) for case in staged_cases],
        about=dict(dataset.about),
        protocol_definition=definitions.to_json(dataset.definition) if dataset.definition else "",
    )
    if is_ready:
        delete_files(job)


def summary(imported: Imported) -> str:
    """Describe the result of an import for the person who started it."""
    version = imported.version
    outcome = "Imported" if imported.created else "Nothing has changed in"
    cases = version.cases.count()
    categories = version.categories.count()
    with_turns = sum(map(bool, version.cases.values_list("turns", flat=True)))
    turns = f" ({with_turns:,} with several turns)" if with_turns else ""
    headline = (
        f"{outcome} {version.benchmark.slug}, version {version.number}: "
        f"{cases:,} case{pluralize(cases)}{turns} in {categories} categor{pluralize(categories, 'y,ies')}, "
        f"under {version.protocol_key}. {version.note}"
    )
    return "\n".join([headline.strip(), *imported.notices, disclosure(version)])


def preview(job: CaseImport) -> tuple[Comparison, list[str]]:
    """Return what `apply` would do to the draft, and sentences on how the benchmark and what is public would change.

    The import is done and rolled back, so the preview cannot differ from `apply`.
    """
    with transaction.atomic():
        benchmark, changed_fields = _describe_benchmark(job)
        comparison, repeats = _merge(job, benchmark)

        effects = []
        if repeats:
            effects.append(f"Left out, because the draft has them or they were rejected: {repeats:,} proposed cases.")
        for key in changed_fields:
            value = getattr(benchmark, key)
            shown_value = ", ".join(value) if isinstance(value, list) else value
            effects.append(f"The zip sets {key} to: {shown_value}")
        effects += kept_values(benchmark, job.about)
        draft = drafts.open_draft(benchmark)
        if job.protocol_definition:
            effects.append(f"The zip sets the protocol to: {draft.protocol.name}")
        effects += [*unused_parts(draft), disclosure(draft)]

        transaction.set_rollback(True)
    return comparison, effects


@transaction.atomic
def apply(job: CaseImport) -> Comparison:
    """Merge the cases of a ready import into the benchmark's draft, and return what changed."""
    if not change_state(job, State.READY, State.DONE, cases=[]):
        raise RefusalError(f"{job} is not waiting to be added.")

    benchmark, _ = _describe_benchmark(job)
    comparison, _ = _merge(job, benchmark)
    return comparison


def discard(job: CaseImport) -> bool:
    """Delete an import and its zip, unless a worker has claimed it. Say whether it was deleted."""
    deleted_count, _ = CaseImport.objects.filter(pk=job.pk).exclude(state=State.READING, attempts__gt=0).delete()
    if deleted_count:
        delete_files(job)
    return deleted_count > 0


def sweep_imports() -> None:
    """Wake a worker for each import that nobody holds, fail those with no attempt left, and discard old ones."""
    capped_models = [spending.name for spending in judges_at_daily_cap()]
    for job in CaseImport.objects.filter(state=State.READING, available_at__lte=timezone.now()):
        if job.proposal.get("model") in capped_models:
            continue
        if job.attempts < policy.MAX_ATTEMPTS:
            _wake_curation_worker(job)
        else:
            message = "The worker stopped three times. Its log has the cause."
            change_state(job, State.READING, State.FAILED, message=message)

    old = CaseImport.objects.filter(created_at__lt=timezone.now() - KEEP_UNCONFIRMED)
    for job in old.exclude(state=State.READING).defer("cases"):
        discard(job)


def _wake_curation_worker(job: CaseImport) -> None:
    wake_workers("leaderboard.tasks.advance_import", job.pk)


def _describe_benchmark(job: CaseImport) -> tuple[Benchmark, list[str]]:
    """Save what the zip says of its benchmark. Return the benchmark, and the names of the fields that changed."""
    assert job.benchmark_id is not None
    benchmark = Benchmark.objects.select_for_update().get(pk=job.benchmark_id)
    changed_fields = describe(benchmark, job.about)
    benchmark.save(update_fields=changed_fields)
    return benchmark, changed_fields


def _merge(job: CaseImport, benchmark: Benchmark) -> tuple[Comparison, int]:
    """Return what has changed in the draft, and how many proposals were left out as repeats."""
    draft = drafts.open_draft(benchmark)
    before = list(draft.all_cases())
    staged_cases = [StagedCase(**case) for case in job.cases]
    new_cases = proposals.without_repeats(draft, staged_cases, are_fresh=bool(job.proposal))
    protocol = definitions.from_json(job.protocol_definition) if job.protocol_definition else draft.protocol
    drafts.merge_under(draft, protocol, new_cases)

    # Visitors must be told too, so the note for them starts as this warning.
    for notice in job.message.splitlines():
        if notice.startswith(NOT_THE_PUBLISHED_SET):
            draft.note = notice
            draft.save(update_fields=["note"])
    return compare(before, list(draft.all_cases())), len(staged_cases) - len(new_cases)


def _read_zip(job: CaseImport, benchmark: Benchmark, progress: ProgressReporter) -> tuple[Dataset, list[StagedCase]]:
    version = benchmark.draft() or benchmark.latest_version()
    assert version is not None, "a benchmark starts with a draft"

    with tempfile.TemporaryDirectory(dir=settings.EDITRANK_DATA / "tmp") as scratch:
        with storage.open_file(job.archive_name) as file:
            bundle = open_zip(file, job.source, site_limits())
            root = _unpack(bundle.members, Path(scratch), progress)

        table_faults = None
        if job.proposal:
            datasets = [_propose_for(job, root, progress.stage)]
        else:
            try_tables(job.source, sorted(path for path in root.rglob("*") if is_table(path) and path.is_file()))
            options = TableOptions(job.columns, job.split, job.encoding or None, as_fields, ON_A_SITE)
            try:
                datasets = read_any(root, options, needs_pictures=True)
            except BadRowsError as error:
                # `stage` refuses the zip, once it has checked the other rows too.
                datasets = [error.dataset]
                table_faults = error.faults
        if not datasets:
            raise RefusalError(f"{job.source} holds none of {', '.join(TABLES)}. {contents_of(root)}")

        usable_keys = (None, version.protocol_key)
        fitting = [dataset for dataset in datasets if dataset.definition or dataset.protocol in usable_keys]
        if not fitting:
            advice = "" if benchmark.latest_version() else " Change its protocol under Settings, and try again."
            raise RefusalError(
                f"{job.source} is for {datasets[0].protocol}, and {benchmark} uses {version.protocol_key}.{advice}"
            )

        left_out = [
            f"{other.slug} is in the zip too, and was left out." for other in datasets if other is not fitting[0]
        ]
        dataset = replace(fitting[0], notices=[*fitting[0].notices, *left_out])
        check_same_wording(benchmark, dataset.about)
        protocol = dataset.definition or version.protocol
        reading = partial(progress.stage, "Reading sources")
        return dataset, stage(benchmark, dataset.records, protocol, reading, table_faults)


def _unpack(members: Sequence[Member], scratch: Path, progress: ProgressReporter) -> Path:
    """Unpack a zip into `scratch`, and return the folder of its topmost table of cases, or the one above several.

    Without a table of that name, it is the zip's one top folder if it has that, and otherwise `scratch`.

    The paths are safe to write to, because `open_zip` has refused links and paths that climb out of the folder.
    """
    table_folders = []
    for done, member in enumerate(members, 1):
        if not is_hidden(member.path):
            path = scratch.joinpath(*parts_of(member.path))
            _unpack_member(member, path)
            if path.name.lower() in TABLES:
                table_folders.append(path.parent)
        progress.stage("Unpacking", done, len(members))

    if table_folders:
        depth = min(len(folder.parts) for folder in table_folders)
        root = Path(os.path.commonpath([folder for folder in table_folders if len(folder.parts) == depth]))
        # The benchmark's own files may lie above its table.
        candidates = [folder for folder in (root, *root.parents) if folder.is_relative_to(scratch)]
        return next(filter(describing_files, candidates), root)

    top_paths = list(scratch.iterdir())
    return top_paths[0] if len(top_paths) == 1 and top_paths[0].is_dir() else scratch


def _unpack_member(member: Member, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with member.open() as stream, path.open("xb") as copy:
            shutil.copyfileobj(stream, copy)
    except UnreadableError as error:
        raise RefusalError(f"{member.path} {error}.") from error
    except OSError as error:
        raise RefusalError(f"{member.path} cannot be unpacked: {error.strerror}.") from error


def _propose_for(job: CaseImport, pictures: Path, progress: Progress) -> Dataset:
    """Have a model propose cases for a zip of pictures.

    The answers stay in the job's folder until `delete_files`, so a second try on this machine pays for none again.
    """
    asked = job.proposal
    plan = Plan(
        model=_site_model(asked["model"], len(asked["languages"]), progress) if asked["model"] else None,
        instruction=asked["instruction"],
        taxonomy=taxonomy_from_text("The kinds of edit", asked["subtasks"]) if asked["subtasks"] else UNICBENCH,
        languages=tuple(asked["languages"]),
        per_picture=asked["per_picture"],
    )

    folder = _proposals_folder(job)
    notices: list[str] = []
    proposed = write_proposals(plan, pictures, folder, Shard(), progress, notices.append)
    left_out = (folder / LEFT_OUT).read_text("utf-8").splitlines()
    if left_out:
        notices += [f"Pictures without a case: {len(left_out)}.", *left_out[:_LISTED_LINES]]
    if not proposed.cases:
        raise RefusalError("\n".join(notices))

    dataset = replace(read_dataset(folder), notices=notices)
    if plan.model:
        return dataset

    # Another instruction for the same picture is another case, and so needs another id.
    ending = digest(plan.instruction)[:4]
    return replace(dataset, records=[replace(record, id=f"{record.id}-{ending}") for record in dataset.records])


def delete_files(job: CaseImport) -> None:
    """Delete an import's zip, and the answers of the model that has proposed cases for it."""
    storage.delete(job.archive_name)
    shutil.rmtree(_proposals_folder(job), ignore_errors=True)


def _proposals_folder(job: CaseImport) -> Path:
    return Path(settings.EDITRANK_DATA, "tmp", f"proposals-{job.pk}")


def _site_model(name: str, languages: int, progress: Progress) -> Model:
    judge = register_judge(name, get_protocol(DEFAULT_PROTOCOL))

    # A picture takes one call and then its translations, and its answers are kept only once it has had them all.
    pictures_today = max(1, spending_of(judge).calls_left // (languages + 1))
    batch_size = min(batch_size_for(configured_spec(name)), pictures_today)
    return Model(name, judge.fingerprint, partial(_fill, judge, progress), batch_size)


def _fill(judge: Judge, progress: Progress, forms: Sequence[Form]) -> list[Answers | Failed]:
    """An endpoint's calls count towards the site's caps."""
    backend = backend_for(judge, progress)
    with metered(judge, backend, len(forms)):
        assert isinstance(backend, FillsForms)
        return backend.fill(forms)
