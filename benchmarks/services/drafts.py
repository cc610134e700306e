"""Changing a benchmark's cases. Only a draft changes, and every function here refuses a frozen version."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet

from benchmarks.errors import RefusalError
from benchmarks.hashing import digest
from benchmarks.models import Benchmark, Case, Category, Version
from benchmarks.protocols import definitions, get_protocol
from benchmarks.protocols.base import Protocol
from benchmarks.protocols.fields import clean_task
from benchmarks.services.staging import CategoryTree, StagedCase


class StaleFormError(RefusalError):
    """The form was opened before somebody else's change."""


def empty_draft(benchmark: Benchmark, protocol: str) -> Version:
    """Start a draft with no cases, under the protocol that is registered with this key."""
    return _create_draft(benchmark, get_protocol(protocol))


@transaction.atomic
def open_draft(benchmark: Benchmark) -> Version:
    """Return the draft that is open, or else start one as a copy of the latest version.

    The copy keeps that version's stored protocol, so that editing a case never changes how all of them are scored.
    """
    locked_benchmark = Benchmark.objects.select_for_update().get(pk=benchmark.pk)
    if draft := locked_benchmark.draft():
        return draft

    latest = benchmark.latest_version()
    if not latest:
        raise RefusalError(f"{benchmark} has no version to start from.")

    draft = _create_draft(benchmark, latest.protocol)
    _copy_cases(draft, latest.cases.all())
    return draft


def _create_draft(benchmark: Benchmark, protocol: Protocol) -> Version:
    last_number = benchmark.versions.aggregate(last=Max("number"))["last"] or 0
    return benchmark.versions.create(
        number=last_number + 1, protocol_key=protocol.key, protocol_definition=definitions.to_json(protocol)
    )


@transaction.atomic
def discard_draft(draft: Version) -> None:
    """A benchmark that was never frozen keeps its draft, emptied, since that holds its protocol."""
    _lock(draft)
    if draft.benchmark.latest_version():
        draft.delete()
    else:
        draft.categories.all().delete()


@transaction.atomic
def save_case(case: Case, extras: Mapping[str, Any], *, in_all_languages: bool = False) -> None:
    """`in_all_languages` gives the same case in other languages a changed id, category, source or subset.

    Captions and instructions are in one language, and are never passed on. A list, such as reasoning points, is
    passed on only to a language that had the very same one.
    """
    draft, protocol = _lock(case.version), case.version.protocol
    if case.category.version_id != draft.pk:
        raise RefusalError("That category belongs to another version.")
    changes = [(case, extras)]
    if case.pk and in_all_languages:
        before = Case.objects.get(pk=case.pk)
        for twin in translations(before):
            changes.append((twin, {key: extras[key] for key in _shared_fields(before, twin) if key in extras}))
            twin.key = case.key
            twin.category = case.category
            if case.source_id != before.source_id:
                twin.source = case.source

    for one, given in changes:
        one.instruction, one.extras = clean_task(protocol, one.instruction, {**one.extras, **given})
        one.slots = protocol.slots(one.extras)
        one.position = one.position if one.pk else _next_position(draft)
        _check_names(draft, [one])
        one.save()


def _shared_fields(case: Case, twin: Case) -> list[str]:
    """The flags and lists on which the two languages agree."""
    return [
        field.key
        for field in case.version.protocol.fields
        if case.extras.get(field.key) == twin.extras.get(field.key)
        and (field.kind == "flag" or (field.kind == "list" and field.key in case.extras))
    ]


def state_of(case: Case) -> str:
    """A hash of all that a curator can change. A form carries it, to notice another curator's change."""
    return digest([case.key, case.language, case.category_id, case.instruction, case.source_id, case.extras])


def check_unchanged(case: Case, state: str) -> None:
    """Call it in the transaction that saves the case."""
    _lock(case.version)
    present = Case.objects.filter(pk=case.pk).first()
    if present is None:
        raise RefusalError("Someone has retired this case since you opened it.")
    if state_of(present) != state:
        raise StaleFormError(
            "Someone has changed this case since you opened it, so nothing was saved. What it holds now is shown "
            "beside the form. Save again to replace that with what you typed."
        )


@transaction.atomic
def change_protocol(draft: Version, protocol_key: str) -> None:
    """Only for a benchmark that was never frozen, since no score depends on it yet."""
    _lock(draft)
    if draft.benchmark.latest_version():
        raise RefusalError(f"{draft.benchmark} has a frozen version, so its protocol cannot change.")
    protocol = get_protocol(protocol_key)
    cases = list(draft.all_cases())
    if cases and protocol.medium != draft.protocol.medium:
        raise RefusalError(f"The draft's sources are not {protocol.medium.noun}s. Discard its cases first.")

    for case in cases:
        try:
            case.instruction, case.extras = clean_task(protocol, case.instruction, case.extras)
        except RefusalError as error:
            raise RefusalError(f"{case.category.folder}/{case.key}: {error}") from error
        case.slots = protocol.slots(case.extras)
    Case.objects.bulk_update(cases, ["instruction", "extras", "slots"], batch_size=100)

    draft.protocol_key = protocol_key
    draft.protocol_definition = definitions.to_json(protocol)
    draft.save(update_fields=["protocol_key", "protocol_definition"])


@transaction.atomic
def move_cases(cases: Sequence[Case], category: Category) -> None:
    draft = _lock(category.version)
    for case in cases:
        if case.version_id != draft.pk:
            raise RefusalError("A case can move only within its own draft.")
        case.category = category
    _check_names(draft, cases)
    Case.objects.bulk_update(cases, ["category"], batch_size=500)


@transaction.atomic
def retire_cases(cases: QuerySet[Case]) -> None:
    """They leave the draft. Frozen versions keep them."""
    for version in Version.objects.filter(pk__in=cases.values("version")):
        _lock(version)
    cases.delete()


@transaction.atomic
def restore_cases(draft: Version, cases: QuerySet[Case]) -> None:
    """Brings retired cases of an earlier version back."""
    _copy_cases(_lock(draft), cases)


@transaction.atomic
def merge_cases(draft: Version, staged: Iterable[StagedCase], names: Mapping[str, str]) -> None:
    """A case with the folder, id and language of one in the draft replaces it. The others are added."""
    tree, position = CategoryTree(_lock(draft), names), _next_position(draft)
    present = {case.place: case for case in draft.cases.select_related("category__parent")}
    cases: dict[tuple[str, str, str], Case] = {}
    for one in staged:
        old = present.get(place := (one.language, tree.spelled(one.category), one.id))
        if place in cases:
            raise RefusalError(f"{one.where}: the id '{one.id}' is used twice.")
        cases[place] = Case(
            pk=old.pk if old else None,
            version=draft,
            category=old.category if old and not one.subcategory and not one.group else tree.place(one),
            key=one.id,
            language=one.language,
            instruction=one.instruction,
            source_id=one.source,
            slots=draft.protocol.slots(one.extras),
            extras=one.extras,
            position=old.position if old else position + len(cases),
        )
    changed = [case for case in cases.values() if case.pk]
    Case.objects.bulk_create([case for case in cases.values() if not case.pk])
    Case.objects.bulk_update(changed, ["category", "instruction", "source", "slots", "extras"], batch_size=100)


@transaction.atomic
def category_named(draft: Version, key: str) -> Category:
    return CategoryTree(_lock(draft), {}).get(key, None)


def _lock(draft: Version) -> Version:
    if not Version.objects.select_for_update().filter(pk=draft.pk, frozen_at=None).exists():
        raise RefusalError(f"{draft} is frozen. Start a draft to change its cases.")
    return draft


def translations(case: Case) -> QuerySet[Case]:
    """The same case in other languages."""
    return case.category.cases.filter(key=case.key).exclude(pk=case.pk)


def _next_position(draft: Version) -> int:
    return int(draft.cases.aggregate(last=Max("position", default=-1))["last"]) + 1


def _check_names(draft: Version, cases: Sequence[Case]) -> None:
    """Two cases cannot ask for the same file."""
    others = draft.cases.select_related("category__parent").exclude(pk__in=[case.pk for case in cases if case.pk])
    uses = Counter(case.place for case in [*others.filter(key__in={case.key for case in cases}), *cases])
    for (language, folder, key), count in uses.items():
        if count > 1:
            raise RefusalError(f"{folder} already has a case '{key}' ({language}).")


def _copy_cases(draft: Version, cases: QuerySet[Case]) -> None:
    categories = {one.key: one for one in draft.categories.all()}

    def counterpart(old: Category) -> Category:
        if old.key not in categories:
            new = copy(old)
            new.pk, new.version, new.parent = None, draft, old.parent and counterpart(old.parent)
            new.save()
            categories[old.key] = new
        return categories[old.key]

    copies = list(cases.select_related("category__parent"))
    for case in copies:
        case.pk, case.version, case.category = None, draft, counterpart(case.category)
    _check_names(draft, copies)
    Case.objects.bulk_create(copies)
