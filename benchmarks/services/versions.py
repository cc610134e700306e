"""Finding a benchmark's latest version, and checking, splitting and freezing a draft as the next one."""

import random
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, zip_longest

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from benchmarks.models import Benchmark, Case, Category, Version
from benchmarks.services import drafts
from benchmarks.services.proposals import holding_up_count
from editrank.cases.languages import find_language, language_name
from editrank.cases.records import at_row
from editrank.errors import RefusalError
from editrank.protocols import definitions, fields
from editrank.text import without_direction_marks

#: Sent with `draft` before it is frozen, and when its split is chosen. A receiver may raise a `RefusalError`.
checking_draft = Signal()
#: Sent with `version` once its freeze is committed.
version_frozen = Signal()


def latest_version(slug: str, among: QuerySet[Benchmark] | None = None) -> Version:
    """The newest frozen version of a benchmark.

    `among` limits the search, such as to what a user may see. A refusal names no benchmark outside it.
    """
    benchmarks = Benchmark.objects.all() if among is None else among
    benchmark = benchmarks.filter(slug=slug).first()
    version = benchmark.latest_version() if benchmark else None

    if version is None:
        known_slugs = ", ".join(benchmarks.values_list("slug", flat=True)) or "none yet"
        raise RefusalError(f"There is no benchmark '{slug}' (known: {known_slugs}). Add one with import_benchmark.")
    return version


def latest_versions() -> QuerySet[Version]:
    """The newest frozen version of every benchmark that has one."""
    frozen = Version.objects.filter(frozen_at__isnull=False)
    later = frozen.filter(benchmark=OuterRef("benchmark"), number__gt=OuterRef("number"))
    return frozen.filter(~Exists(later)).select_related("benchmark").order_by("benchmark__name")


def choose_language(version: Version, wanted: str | None) -> str:
    """The version's code for the wanted language, or its first language if none is wanted."""
    languages = version.languages()
    language = find_language(wanted, languages) if wanted else languages[0]
    if not language:
        raise RefusalError(f"{version} has no cases in '{wanted}'. It has: {', '.join(languages)}.")
    return language


@transaction.atomic
def freeze_as_seen(draft: Version, seen_digest: str | None, note: str) -> None:
    """Freeze a draft that curators have worked on, if it is as they saw it and they have reviewed its proposals."""
    Version.objects.select_for_update().get(pk=draft.pk)
    if seen_digest != content_digest(draft):
        raise RefusalError("The draft has changed since you looked at it. Look again, then freeze it.")
    if holding_up_count(draft):
        raise RefusalError("The draft has proposed cases that nobody has reviewed. Accept or reject them first.")

    draft.note = note
    freeze(draft)


@transaction.atomic
def freeze(version: Version) -> None:
    """Make a draft the benchmark's latest version. Its cases and its protocol never change afterwards."""
    version.refresh_from_db(fields=["frozen_at"], from_queryset=Version.objects.select_for_update())
    if version.frozen_at:
        raise RefusalError(f"{version} is frozen already.")
    if not version.cases.exists():
        raise RefusalError("A version needs at least one case.")

    _check_cases(version)
    checking_draft.send(Version, draft=version)

    version.protocol_definition = definitions.to_json(version.protocol)
    version.digest = content_digest(version)
    latest = version.benchmark.latest_version()
    if latest and latest.digest == version.digest and latest.protocol == version.protocol:
        raise RefusalError(f"The draft does not differ from version {latest.number}.")

    _delete_empty_categories(version)
    version.frozen_at = timezone.now()
    version.save(update_fields=["protocol_definition", "digest", "frozen_at", "note"])
    transaction.on_commit(lambda: version_frozen.send(Version, version=version))


def _check_cases(version: Version) -> None:
    """A case may have moved to a category that the protocol asks nothing of, or the whole of a language be hidden."""
    protocol = version.protocol
    for case in version.all_cases():
        with at_row(case.path):
            fields.check_scorable(protocol, case.extras, case.details)

    for language in version.languages():
        if not version.cases_in(language).exists():
            raise RefusalError(f"Every case in {language_name(language)} is hidden. A board needs some that are not.")


def _delete_empty_categories(version: Version) -> None:
    version.categories.filter(cases=None, children=None).delete()
    # Categories have two levels, so a second pass takes the parents that held only empty ones.
    version.categories.filter(cases=None, children=None).delete()


def content_digest(version: Version) -> str:
    """A hash of a version's cases and of how they are scored. It is the same in any order and on any installation."""
    columns = ("language", "category__key", "key", "instruction", "source_id", "slots", "extras")
    rows = version.cases.values_list(*columns, "category__parent__key", "turns", "pictures", "hidden")
    return definitions.version_digest(version.protocol, map(definitions.HashedCase._make, rows))


@transaction.atomic
def rename_category(category: Category, name: str) -> None:
    """Change the name that pages show. The key stays, so no upload or score changes.

    In a frozen version, the note for visitors records the change.
    """
    category.version.benchmark.check_not_sealed()
    old_name = Category.objects.get(pk=category.pk).name
    category.name = without_direction_marks(name)
    category.save(update_fields=["name"])

    version = Version.objects.select_for_update().get(pk=category.version_id)
    if version.frozen_at and category.name != old_name:
        line = f"On {timezone.now():%Y-%m-%d} the category {old_name} was renamed {category.name}."
        version.note = f"{version.note}\n{line}".strip()
        version.save(update_fields=["note"])


@transaction.atomic
def hide_share(draft: Version, percent: int) -> int:
    """Hide this share of the draft's cases, evenly over the categories, and return how many that are.

    It replaces any earlier choice. A case's translations go with it, since they would give its score away.
    """
    ids_by_case: dict[tuple[int, str], list[int]] = defaultdict(list)
    for pk, category_id, key in draft.cases.values_list("pk", "category", "key"):
        ids_by_case[category_id, key].append(pk)

    count = round(len(ids_by_case) * percent / 100)
    if percent and not 0 < count < len(ids_by_case):
        raise RefusalError(f"{percent}% of {len(ids_by_case)} cases would leave one of the two splits empty.")

    # Even steps through a list that is shuffled inside each category give every category its share.
    shuffled = random.sample(list(ids_by_case), len(ids_by_case))
    shuffled.sort(key=lambda case: case[0])
    chosen = [shuffled[(2 * step + 1) * len(shuffled) // (2 * count)] for step in range(count)]

    drafts.set_hidden(draft, {pk for case in chosen for pk in ids_by_case[case]})
    checking_draft.send(Version, draft=draft)
    return count


def unused_parts(version: Version) -> list[str]:
    """Return a sentence for each part of the protocol that no case uses, and each picture that no question sees."""
    return fields.unused_parts(version.protocol, [(case.extras, case.details) for case in version.all_cases()])


def across_categories(cases: Iterable[Case]) -> list[Case]:
    """Order the cases so that the categories take turns."""
    by_category = defaultdict(list)
    for case in cases:
        by_category[case.category_id].append(case)
    return [case for case in chain.from_iterable(zip_longest(*by_category.values())) if case]
