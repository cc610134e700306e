"""Preparing imported records for a draft: checking them, storing their sources and finding their categories."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from benchmarks.models import Benchmark, Category, Trace, Version
from benchmarks.services.assets import store_assets, stored_hash
from editrank.cases.masks import Notice, in_sentences, read_mask_of
from editrank.cases.records import CaseFile, CaseRecord, CategoryFinder, Opener, at_row
from editrank.errors import RowErrors
from editrank.media.sandbox import SandboxPool
from editrank.protocols.base import MASK, Protocol
from editrank.protocols.fields import check_scorable, clean_task


@dataclass(frozen=True)
class StagedCase:
    """A checked case whose source is stored, ready to be merged into a draft."""

    id: str
    category: str
    group: str
    subcategory: str
    language: str
    instruction: str
    extras: dict[str, Any]
    #: The hash of its source's asset.
    source: str
    #: Its place in the import, for messages, such as "cases.csv, line 4".
    where: str
    turns: list[str] = field(default_factory=list)
    #: The role and the hash of each further picture.
    pictures: list[list[str]] = field(default_factory=list)
    hidden: bool = False
    #: What its owner should be told of its mask.
    notices: Sequence[Notice] = ()


def stage(
    benchmark: Benchmark,
    records: Sequence[CaseRecord],
    protocol: Protocol,
    progress: Callable[[int, int], None],
    table_faults: RowErrors | None = None,
) -> list[StagedCase]:
    """Check the records and store their files. The faults of all rows are reported together, with `table_faults`.

    Sources stay stored, so a second try decodes only the rest. They go when `benchmark` is removed.
    """
    tasks = []
    with table_faults or RowErrors() as faults:
        for record in records:
            with faults.noting():
                tasks.append(_cleaned_task(record, protocol))

        # Reading the files is slow, and of no use once the list of faults is full.
        to_read = records if faults.count < faults.LISTED else []
        files = [CaseFile(record.open_source, record.origin) for record in to_read]
        files += [file for record in to_read for role, file in record.pictures if role != MASK]
        hashes = _store_files(files, protocol, progress, faults)

        # A mask is read against its source, so that must have proved readable.
        readings = _read_masks([record for record in records if record.open_source in hashes], progress, faults)
        masks = [file for record, _ in readings for role, file in record.pictures if role == MASK]
        hashes |= _store_files(masks, protocol, progress, faults)
        _trace_files(benchmark, hashes.values())

    return [
        StagedCase(
            id=record.id,
            category=record.category,
            group=record.group,
            subcategory=record.subcategory,
            language=record.language,
            instruction=instruction,
            extras=extras,
            source=hashes[record.open_source],
            where=record.where,
            turns=list(record.turns),
            pictures=[[role, hashes[file.open]] for role, file in record.pictures],
            hidden=record.hidden,
            notices=notices,
        )
        for (record, notices), (instruction, extras) in zip(readings, tasks, strict=True)
    ]


def notices_of(cases: Iterable[StagedCase]) -> list[str]:
    """Whole sentences about the masks that are empty, or that could have been read in another way."""
    return in_sentences(notice for case in cases for notice in case.notices)


@transaction.atomic
def _trace_files(benchmark: Benchmark, hashes: Iterable[str]) -> None:
    """The benchmark may not be saved yet, or may have been removed meanwhile. The clean-up then takes the files."""
    if Benchmark.objects.select_for_update(no_key=True).filter(pk=benchmark.pk).exists():
        Trace.remember(benchmark.pk, Trace.Kind.ASSET, hashes)


def _read_masks(
    records: Sequence[CaseRecord], progress: Callable[[int, int], None], faults: RowErrors
) -> list[tuple[CaseRecord, list[Notice]]]:
    readings = []
    with SandboxPool() as sandbox:
        for done, record in enumerate(records, 1):
            with faults.noting():
                readings.append(read_mask_of(record, sandbox))
            if MASK in dict(record.pictures):
                progress(done, len(records))
            if sandbox.has_stopped:  # Each further such file could take as long.
                break
    return readings


def _store_files(
    case_files: Sequence[CaseFile], protocol: Protocol, progress: Callable[[int, int], None], faults: RowErrors
) -> dict[Opener, str]:
    """Store each distinct file once. Returns the assets' hashes, by the function that opens each file."""
    files: dict[Opener, CaseFile] = {}
    for file in case_files:
        files.setdefault(file.open, file)

    source_hashes = {}
    with closing(store_assets(protocol.medium, list(files))) as results:
        # The results are fewer than the files if one stops the decoder.
        for done, (file, result) in enumerate(zip(files.values(), results, strict=False), 1):
            with faults.noting():
                source_hashes[file.open] = stored_hash(result, file.origin)
            progress(done, len(files))

    return source_hashes


def _cleaned_task(record: CaseRecord, protocol: Protocol) -> tuple[str, dict[str, Any]]:
    with at_row(record.where):
        instruction, extras = clean_task(protocol, record.instruction, record.extras, record.turns)
        check_scorable(protocol, extras, record.details)
    return instruction, extras


def category_finder(draft: Version, names: Mapping[str, str]) -> CategoryFinder[Category]:
    """It finds each case's category in a draft, and adds those that the draft lacks."""
    return CategoryFinder(draft.categories.select_related("parent"), names, draft.categories.create)
