"""Importing cases, and freezing them as a version."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from benchmarks.errors import RefusalError
from benchmarks.hashing import digest
from benchmarks.importers.records import CaseRecord
from benchmarks.media.decode import UnreadableError
from benchmarks.media.sandbox import Sandbox
from benchmarks.models import Asset, Benchmark, Case, Category, Version
from benchmarks.protocols import DEFAULT_PROTOCOL, get_protocol
from benchmarks.services.assets import store_asset
from benchmarks.signals import version_frozen


@dataclass(frozen=True)
class Imported:
    version: Version
    #: False when the cases equal those of the latest version, which is then returned.
    created: bool


def latest_version(slug: str) -> Version:
    benchmark = Benchmark.objects.filter(slug=slug).first()
    if benchmark is None or (version := benchmark.latest_version()) is None:
        known = ", ".join(Benchmark.objects.values_list("slug", flat=True)) or "none yet"
        raise RefusalError(f"There is no benchmark '{slug}' (known: {known}). Add one with import_benchmark.")
    return version


def import_cases(
    records: Iterable[CaseRecord],
    *,
    slug: str,
    name: str,
    protocol: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Imported:
    """Adds the records as the benchmark's next frozen version. Nothing is stored unless all are sound."""
    if not re.fullmatch(r"[-\w]{1,50}", slug, re.ASCII):
        raise RefusalError(f"'{slug}' cannot be a slug. Give --slug up to 50 letters, digits, '-' or '_'.")
    if protocol is not None:
        get_protocol(protocol)
    cases = list(records)
    sources = _store_sources(cases, progress)
    with transaction.atomic():
        benchmark, _ = Benchmark.objects.get_or_create(slug=slug, defaults={"name": name})
        latest = benchmark.latest_version()
        protocol = protocol or (latest.protocol_key if latest else DEFAULT_PROTOCOL)
        draft = _create_draft(benchmark, protocol, cases, sources)
        if latest and latest.digest == _content_digest(draft):
            transaction.set_rollback(True)
            return Imported(latest, created=False)
        freeze(draft)
    return Imported(draft, created=True)


def freeze(version: Version) -> None:
    version.digest = _content_digest(version)
    version.frozen_at = timezone.now()
    version.save(update_fields=["digest", "frozen_at"])
    transaction.on_commit(lambda: version_frozen.send(Version, version=version))


def _store_sources(records: Sequence[CaseRecord], progress: Callable[[int, int], None]) -> list[str]:
    hashes = []
    with Sandbox() as sandbox:
        for record in records:
            try:
                with record.open_source() as stream:
                    hashes.append(sandbox.examine(stream).sha256)
            except UnreadableError as error:
                raise RefusalError(f"{record.origin} {error}.") from error
            progress(len(hashes), 2 * len(records))
        for index, record in enumerate(records):
            if not Asset.objects.filter(pk=hashes[index]).exists():
                with record.open_source() as stream:
                    hashes[index] = store_asset(sandbox, stream).sha256
            progress(len(records) + index + 1, 2 * len(records))
    return hashes


def _create_draft(
    benchmark: Benchmark, protocol: str, records: Sequence[CaseRecord], sources: Sequence[str]
) -> Version:
    number = (benchmark.versions.aggregate(last=Max("number"))["last"] or 0) + 1
    version = Version.objects.create(benchmark=benchmark, number=number, protocol_key=protocol)
    categories = {
        key: Category.objects.create(version=version, key=key, name=_title(key), position=position)
        for position, key in enumerate(dict.fromkeys(record.category for record in records))
    }
    Case.objects.bulk_create(
        Case(
            version=version,
            category=categories[record.category],
            key=record.id,
            language=record.language,
            instruction=record.instruction,
            source_id=source,
            extras=dict(record.extras),
            position=position,
        )
        for position, (record, source) in enumerate(zip(records, sources, strict=True))
    )
    return version


def _title(key: str) -> str:
    return (key[0].upper() + key[1:]).replace("_", " ")


def _content_digest(version: Version) -> str:
    """The same for the same cases, in any order and on any installation."""
    rows = version.cases.values_list("language", "category__key", "key", "instruction", "source_id", "slots", "extras")
    return digest([version.protocol_key, sorted(digest(row) for row in rows)])
