"""A whole source as a benchmark's next frozen version."""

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
    version: Version
    #: False when the cases equal those of the latest version, which is then returned.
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
    """A known name or a folder. Of a source that holds two benchmarks, `protocol` picks one.

    `download` and `private` overrule the source and the admin. With None they stay as they are.
    """
    if protocol is not None:
        get_protocol(protocol)
    datasets = read_source(source, settings.EDITRANK_DATA / "downloads", progress, encoding)
    chosen = [one for one in datasets if protocol in (None, one.protocol) or not one.published]
    if not chosen:
        raise RefusalError(f"{source} is scored under {datasets[0].protocol}, and not under {protocol}.")
    override: dict[str, Any] = {"download": download} if download else {}
    if private is not None:
        override["private"] = private
    for dataset in chosen:
        ending = dataset.slug.removeprefix(chosen[0].slug)
        imported = import_cases(
            dataset.records,
            slug=slug + ending if slug else slugify(dataset.slug),
            name=slug or dataset.slug,
            protocol=protocol or dataset.protocol,
            progress=partial(progress, "Reading sources"),
            about={**dataset.about, **override},
            names=dataset.names,
            note=count_warning(dataset),
        )
        benchmark = imported.version.benchmark
        for key, value in override.items():
            setattr(benchmark, key, value)
        benchmark.save(update_fields=list(override))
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
    """No version is made unless all records are sound. `about` is taken as `describe` takes it."""
    if not re.fullmatch(r"[-\w]{1,50}", slug, re.ASCII):
        raise RefusalError(f"'{slug}' cannot be a slug. Give --slug up to 50 letters, digits, '-' or '_'.")
    benchmark = _described(slug, name, about or {})
    latest = benchmark.latest_version() if benchmark.pk else None
    chosen = get_protocol(protocol or (latest.protocol_key if latest else DEFAULT_PROTOCOL))
    _check_no_draft(slug)
    cases = stage(list(records), chosen, progress)
    with transaction.atomic():
        benchmark = _described(slug, name, about or {})
        benchmark.save()
        _check_no_draft(slug)
        draft = drafts.empty_draft(benchmark, chosen.key)
        drafts.merge_cases(draft, cases, names or {})
        if (latest := benchmark.latest_version()) and latest.digest == content_digest(draft):
            draft.delete()
            return Imported(latest, created=False)
        draft.note = note
        freeze(draft)
    return Imported(draft, created=True)


def _described(slug: str, name: str, about: Mapping[str, Any]) -> Benchmark:
    benchmark = Benchmark.objects.filter(slug=slug).first() or Benchmark(slug=slug, name=name[:100])
    describe(benchmark, about)
    return benchmark


def _check_no_draft(slug: str) -> None:
    if Version.objects.filter(benchmark__slug=slug, frozen_at=None).exists():
        raise RefusalError(f"{slug} has an open draft. Freeze or discard it in the admin first.")
