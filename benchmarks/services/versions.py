"""Finding a benchmark's version, and freezing a new one."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchmarks.errors import RefusalError
from benchmarks.hashing import digest
from benchmarks.languages import find_language
from benchmarks.models import Benchmark, Category, Version
from benchmarks.signals import version_frozen
from benchmarks.text import without_direction_marks


def latest_version(slug: str, among: QuerySet[Benchmark] | None = None) -> Version:
    """Benchmarks that are not `among` those given are neither found nor named."""
    benchmarks = Benchmark.objects.all() if among is None else among
    benchmark = benchmarks.filter(slug=slug).first()
    if benchmark is None or (version := benchmark.latest_version()) is None:
        known = ", ".join(benchmarks.values_list("slug", flat=True)) or "none yet"
        raise RefusalError(f"There is no benchmark '{slug}' (known: {known}). Add one with import_benchmark.")
    return version


def latest_versions() -> list[Version]:
    return [version for benchmark in Benchmark.objects.all() if (version := benchmark.latest_version())]


def choose_language(version: Version, wanted: str | None) -> str:
    languages = version.languages()
    if not (found := find_language(wanted, languages) if wanted else languages[0]):
        raise RefusalError(f"{version} has no cases in '{wanted}'. It has: {', '.join(languages)}.")
    return found


@transaction.atomic
def freeze(version: Version) -> None:
    version.refresh_from_db(fields=["frozen_at"], from_queryset=Version.objects.select_for_update())
    if version.frozen_at:
        raise RefusalError(f"{version} is frozen already.")
    if not version.cases.exists():
        raise RefusalError("A version needs at least one case.")
    version.digest = content_digest(version)
    if (latest := version.benchmark.latest_version()) and latest.digest == version.digest:
        raise RefusalError(f"The draft does not differ from version {latest.number}.")
    version.categories.filter(cases=None, children=None).delete()
    version.categories.filter(cases=None, children=None).delete()  # those that held only empty ones
    version.frozen_at = timezone.now()
    version.save(update_fields=["digest", "frozen_at", "note"])
    transaction.on_commit(lambda: version_frozen.send(Version, version=version))


def content_digest(version: Version) -> str:
    """The same for the same cases, in any order and on any installation."""
    columns = ("language", "category__key", "key", "instruction", "source_id", "slots", "extras")
    rows = version.cases.values_list(*columns, "category__parent__key")
    return digest([version.protocol_key, sorted(digest(row if row[-1] else row[:-1]) for row in rows)])


@transaction.atomic
def rename_category(category: Category, name: str) -> None:
    """Its key stays, so no upload or score changes. In a frozen version, the note for visitors records it."""
    old = Category.objects.get(pk=category.pk).name
    category.name = without_direction_marks(name)
    category.save(update_fields=["name"])

    version = Version.objects.select_for_update().get(pk=category.version_id)
    if version.frozen_at and category.name != old:
        line = f"On {timezone.now():%Y-%m-%d} the category {old} was renamed {category.name}."
        version.note = f"{version.note}\n{line}".strip()
        version.save(update_fields=["note"])
