"""Importing a whole source as a benchmark's next frozen version."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.text import slugify

from benchmarks.errors import RefusalError
from benchmarks.hub import Progress
from benchmarks.importers import count_warning, read_source
from benchmarks.importers.records import CaseRecord
from benchmarks.models import Benchmark, Version
from benchmarks.protocols import DEFAULT_PROTOCOL, get_protocol
from benchmarks.services import drafts
from benchmarks.services.describing import describe
from benchmarks.services.staging import stage
from benchmarks.services.versions import content_digest, freeze


@dataclass(frozen=True)
class Imported:
    """The result of importing one benchmark."""

    version: Version
    #: False when the cases and the protocol equal those of the latest version, which is then returned.
    created: bool
    #: Whole sentences about what the importer had to assume.
    notices: Sequence[str] = ()


def import_source(
    source: str,
    progress: Progress,
    *,
    slug: str | None = None,
    protocol: str | None = None,
    download: str | None = None,
    private: bool | None = None,
    encoding: str | None = None,
) -> Iterator[Imported]:
    """Import each benchmark in `source`, which is a folder or the name of a known benchmark.

    If the source holds two benchmarks, `protocol` picks one. `download` and `private` overrule both the source and
    the admin. With None they stay as they are.
    """
    if protocol is not None:
        get_protocol(protocol)  # Refuses an unknown key before anything is downloaded.

    all_datasets = read_source(source, settings.EDITRANK_DATA / "downloads", progress, encoding)
    # A published benchmark is scored only under its own protocol. Any other can be given one.
    datasets = [dataset for dataset in all_datasets if protocol in (None, dataset.protocol) or not dataset.published]
    if not datasets:
        raise RefusalError(f"{source} is scored under {all_datasets[0].protocol}, and not under {protocol}.")

    overrides: dict[str, Any] = {}
    if download:
        overrides["download"] = download
    if private is not None:
        overrides["private"] = private

    for dataset in datasets:
        # A second benchmark keeps the ending that tells it from the first, such as "-video".
        slug_ending = dataset.slug.removeprefix(datasets[0].slug)
        imported = import_cases(
            dataset.records,
            slug=slug + slug_ending if slug else slugify(dataset.slug),
            name=slug or dataset.slug,
            protocol=protocol or dataset.protocol,
            progress=partial(progress, "Reading sources"),
            about={**dataset.about, **overrides},
            names=dataset.names,
            note=count_warning(dataset),
        )

        # `about` can only make a benchmark less open, and the overrides may also open it up.
        benchmark = imported.version.benchmark
        for field_name, value in overrides.items():
            setattr(benchmark, field_name, value)
        benchmark.save(update_fields=list(overrides))

        yield replace(imported, notices=dataset.notices)


def import_cases(
    records: Iterable[CaseRecord],
    *,
    slug: str,
    name: str,
    protocol: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    about: Mapping[str, Any] | None = None,
    names: Mapping[str, str] | None = None,
    note: str = "",
) -> Imported:
    """Freeze the records as the benchmark's next version, under the protocol as it is registered today.

    No version is made if any record is faulty, or if the latest version has the same cases and protocol.
    `about` holds values for the benchmark's own fields, which `describe` applies.
    """
    if not re.fullmatch(r"[-\w]{1,50}", slug, re.ASCII):
        raise RefusalError(f"'{slug}' cannot be a slug. Give --slug up to 50 letters, digits, '-' or '_'.")

    # Reading the sources is slow, so whatever can be refused at once is checked first.
    benchmark = _described_benchmark(slug, name, about or {})
    latest = benchmark.latest_version() if benchmark.pk else None
    usual_protocol_key = latest.protocol_key if latest else DEFAULT_PROTOCOL
    registered_protocol = get_protocol(protocol or usual_protocol_key)
    _check_no_draft(slug)

    cases = stage(list(records), registered_protocol, progress)

    with transaction.atomic():
        # An admin may have changed the benchmark while the sources were read, so it is loaded and checked again.
        benchmark = _described_benchmark(slug, name, about or {})
        benchmark.save()
        _check_no_draft(slug)

        draft = drafts.empty_draft(benchmark, registered_protocol.key)
        drafts.merge_cases(draft, cases, names or {})

        latest = benchmark.latest_version()
        if latest and latest.digest == content_digest(draft) and latest.protocol == draft.protocol:
            draft.delete()
            return Imported(latest, created=False)

        draft.note = note
        freeze(draft)

    return Imported(draft, created=True)


def _described_benchmark(slug: str, name: str, about: Mapping[str, Any]) -> Benchmark:
    """The benchmark with this slug, or a new one, with `about` applied and not yet saved."""
    benchmark = Benchmark.objects.filter(slug=slug).first() or Benchmark(slug=slug, name=name[:100])
    describe(benchmark, about)
    return benchmark


def _check_no_draft(slug: str) -> None:
    if Version.objects.filter(benchmark__slug=slug, frozen_at=None).exists():
        raise RefusalError(f"{slug} has an open draft. Freeze or discard it in the admin first.")
