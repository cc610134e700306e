"""Changing a benchmark's cases. Only a draft changes, and every function here refuses a frozen version."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet

from benchmarks.models import Benchmark, Case, Category, Trace, Version
from benchmarks.services.staging import StagedCase, category_finder
from editrank.cases.records import at_row
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.protocols import definitions, get_protocol
from editrank.protocols.base import CaseDetails, Protocol
from editrank.protocols.fields import PROPOSED_BY, check_scorable, clean_task
from editrank.text import fold_name


class StaleFormError(RefusalError):
    """The form was opened before somebody else's change."""


def empty_draft(benchmark: Benchmark, protocol: Protocol) -> Version:
    benchmark.check_not_sealed()
    last_number = benchmark.versions.aggregate(last=Max("number"))["last"] or 0
    return benchmark.versions.create(
        number=last_number + 1, protocol_key=protocol.key, protocol_definition=definitions.to_json(protocol)
    )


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

    draft = empty_draft(benchmark, latest.protocol)
    _copy_cases(draft, latest.cases.all())
    return draft


@transaction.atomic
def discard_draft(draft: Version) -> None:
    """Delete a draft. That of a benchmark which was never frozen is only emptied, since it holds the protocol."""
    _lock(draft)
    if draft.benchmark.latest_version():
        draft.delete()
    else:
        draft.categories.all().delete()


@transaction.atomic
def save_case(case: Case, extras: Mapping[str, Any], *, in_all_languages: bool = False) -> None:
    """Add a case to its draft, or save the changes to one. `extras` holds new values for some of its fields.

    `in_all_languages` gives the same case in other languages a changed id, category, picture, split or subset.
    Captions and instructions are in one language, and are never passed on. A list, such as reasoning points, is
    passed on only to a language that had the very same one.
    """
    draft = _lock(case.version)
    if case.category.version_id != draft.pk:
        raise RefusalError("That category belongs to another version.")

    changes = [(case, extras)]
    if case.pk and in_all_languages:
        changes += _changes_to_translations(case, extras)

    for changed_case, new_extras in changes:
        _fit_to_protocol(changed_case, draft.protocol, {**changed_case.extras, **new_extras})
        if not changed_case.pk:
            changed_case.position = _next_position(draft)
        _check_names(draft, [changed_case])
        changed_case.save()
    _keep_pictures(draft, [case])


def _changes_to_translations(case: Case, extras: Mapping[str, Any]) -> list[tuple[Case, Mapping[str, Any]]]:
    """Give the case's translations its id, category and source. Returns each, unsaved, with its share of `extras`."""
    stored_case = Case.objects.get(pk=case.pk)

    changes: list[tuple[Case, Mapping[str, Any]]] = []
    for translation in translations(stored_case):
        translation.key = case.key
        translation.category = case.category
        if case.source_id != stored_case.source_id:
            translation.source = case.source
        if case.pictures != stored_case.pictures:
            translation.pictures = case.pictures
        translation.hidden = case.hidden

        shared_extras = {key: extras[key] for key in _shared_fields(stored_case, translation) if key in extras}
        changes.append((translation, shared_extras))
    return changes


def _shared_fields(case: Case, translation: Case) -> list[str]:
    """The keys of the flags and lists on which the two languages agree."""
    keys = []
    for field in case.version.protocol.fields:
        is_shareable = field.kind == "flag" or (field.kind == "list" and field.key in case.extras)
        if is_shareable and case.extras.get(field.key) == translation.extras.get(field.key):
            keys.append(field.key)
    return keys


def _fit_to_protocol(case: Case, protocol: Protocol, extras: Mapping[str, Any]) -> None:
    """Set the case's instruction, extras and slots as the protocol wants them, without saving."""
    case.instruction, case.extras = clean_task(protocol, case.instruction, extras, case.turns)
    case.slots = protocol.slots(case.extras, case.details)
    check_scorable(protocol, case.extras, case.details)


def _keep_pictures(draft: Version, cases: Collection[Case]) -> None:
    """Keep the further pictures from the clean-up, and let a removal find all files even once their cases have gone."""
    hashes = {sha256 for case in cases for _, sha256 in case.pictures}
    links = [Version.pictures.through(version_id=draft.pk, asset_id=sha256) for sha256 in sorted(hashes)]
    Version.pictures.through.objects.bulk_create(links, ignore_conflicts=True)

    sources = {case.source_id for case in cases}
    Trace.remember(draft.benchmark_id, Trace.Kind.ASSET, hashes | sources)


def state_of(case: Case) -> str:
    """A hash of all that a curator can change. A form carries it, to notice another curator's change.

    A case's copy in a later version has the same state.
    """
    task = [case.instruction, case.source_id, case.pictures]
    return digest([case.key, case.language, case.category.key, *task, case.extras, case.hidden])


def check_unchanged(case: Case, state: str) -> None:
    """Refuse if the stored case has left this state. Call it in the transaction that saves the case."""
    _lock(case.version)
    stored_case = Case.objects.filter(pk=case.pk).first()
    if stored_case is None:
        raise RefusalError("Someone has retired this case since you opened it.")
    if state_of(stored_case) != state:
        raise StaleFormError(
            "Someone has changed this case since you opened it, so nothing was saved. What it holds now is shown "
            "beside the form. Save again to replace that with what you typed."
        )


@transaction.atomic
def change_protocol(draft: Version, protocol_key: str) -> None:
    """Put a draft under a registered protocol. Its benchmark must never have been frozen, so that it has no scores."""
    _lock(draft)
    if draft.benchmark.latest_version():
        raise RefusalError(f"{draft.benchmark} has a frozen version, so its protocol cannot change.")

    set_protocol(draft, get_protocol(protocol_key))


@transaction.atomic
def edit_protocol(benchmark: Benchmark, protocol: Protocol, state: str) -> None:
    """Save a curator's edit of a protocol that had this state. A draft is started if there is none."""
    draft = open_draft(benchmark)
    if state_of_protocol(draft.protocol) != state:
        raise StaleFormError(
            "Someone has changed the rubric since you opened it, so nothing was saved. Take over what you "
            "want to keep of theirs, and save again."
        )
    set_protocol(draft, protocol)


def state_of_protocol(protocol: Protocol) -> str:
    return digest(definitions.to_json(protocol))


@transaction.atomic
def set_protocol(draft: Version, protocol: Protocol) -> None:
    """Put a draft under any protocol that can score its cases. Frozen versions keep their own."""
    _lock(draft)
    cases = list(draft.all_cases())
    if cases and protocol.medium != draft.protocol.medium:
        raise RefusalError(f"The draft's sources are not {protocol.medium.noun}s. Discard its cases first.")

    changed_cases = []
    for case in cases:
        before = (case.instruction, case.extras, case.slots)
        with at_row(case.path):
            _fit_to_protocol(case, protocol, case.extras)
        if before != (case.instruction, case.extras, case.slots):
            changed_cases.append(case)
    Case.objects.bulk_update(changed_cases, ["instruction", "extras", "slots"], batch_size=100)

    draft.protocol_key = protocol.key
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
    """Remove cases from their draft, never to be proposed again. Frozen versions keep their own copies."""
    for version in Version.objects.filter(pk__in=cases.values("version")):
        retired = _lock(version).all_cases().filter(pk__in=cases.values("pk"))
        keys = [proposal_key(case.category.folder, case.key, case.source_id, case.extras) for case in retired]
        Trace.remember(version.benchmark_id, Trace.Kind.REJECTION, keys)
    cases.delete()


def proposal_key(folder: str, case_id: str, source: str, extras: Mapping[str, Any]) -> str:
    """A hash that is the same whenever a case is proposed again, in any language.

    A model proposes one case for a picture and a kind of edit. Its words and its id can differ from run to run.
    """
    lasting_id = "" if PROPOSED_BY in extras else case_id
    return digest([fold_name(folder), source, lasting_id])


@transaction.atomic
def restore_cases(draft: Version, cases: QuerySet[Case]) -> None:
    """Bring retired cases back, by copying them from an earlier version."""
    _copy_cases(_lock(draft), cases)


@transaction.atomic
def set_hidden(draft: Version, hidden_ids: Collection[int]) -> None:
    """Make these cases the draft's hidden split, and no others."""
    cases = list(_lock(draft).cases.only("pk", "version"))
    for case in cases:
        case.hidden = case.pk in hidden_ids
    Case.objects.bulk_update(cases, ["hidden"], batch_size=300)


@transaction.atomic
def merge_cases(draft: Version, staged: Iterable[StagedCase], names: Mapping[str, str]) -> None:
    """Add staged cases to a draft. One with the folder, id and language of a case in the draft replaces that case."""
    _lock(draft)
    categories = category_finder(draft, names)
    first_free_position = _next_position(draft)
    existing_cases = {case.place: case for case in draft.all_cases()}

    merged_cases: dict[tuple[str, str, str], Case] = {}
    for staged_case in staged:
        place = (staged_case.language, categories.spelled(staged_case.category), staged_case.id)
        if place in merged_cases:
            raise RefusalError(f"{staged_case.where}: the id '{staged_case.id}' is used twice.")

        old_case = existing_cases.get(place)
        # A row that names no group or subcategory leaves a replaced case in the one that it had.
        if old_case and not staged_case.subcategory and not staged_case.group:
            category = old_case.category
        else:
            category = categories.place(
                staged_case.where, staged_case.group, staged_case.category, staged_case.subcategory
            )

        details: CaseDetails[str] = CaseDetails(turns=tuple(staged_case.turns))
        merged_cases[place] = Case(
            pk=old_case.pk if old_case else None,
            version=draft,
            category=category,
            key=staged_case.id,
            language=staged_case.language,
            instruction=staged_case.instruction,
            source_id=staged_case.source,
            slots=draft.protocol.slots(staged_case.extras, details),
            extras=staged_case.extras,
            turns=staged_case.turns,
            pictures=staged_case.pictures,
            # A row that does not mention the split must not give a hidden case away.
            hidden=staged_case.hidden or bool(old_case and old_case.hidden),
            position=old_case.position if old_case else first_free_position + len(merged_cases),
        )

    added = [case for case in merged_cases.values() if not case.pk]
    replaced = [case for case in merged_cases.values() if case.pk]
    Case.objects.bulk_create(added)
    replaced_fields = ["category", "instruction", "source", "slots", "extras", "turns", "pictures", "hidden"]
    Case.objects.bulk_update(replaced, replaced_fields, batch_size=100)
    _keep_pictures(draft, merged_cases.values())


@transaction.atomic
def merge_under(draft: Version, protocol: Protocol, staged: Sequence[StagedCase]) -> None:
    """Merge cases, and then fit all of the draft's to a protocol, which may have changed since they were staged."""
    if protocol.medium != draft.protocol.medium:
        set_protocol(draft, protocol)  # This is refused unless the draft is empty.
    merge_cases(draft, staged, {})
    set_protocol(draft, protocol)


@transaction.atomic
def category_named(draft: Version, key: str) -> Category:
    """The draft's category with this key, which is added if there is none."""
    _lock(draft)
    return category_finder(draft, {}).get(key, None)


def translations(case: Case) -> QuerySet[Case]:
    """The same case in other languages."""
    return case.category.cases.filter(key=case.key).exclude(pk=case.pk)


def _lock(draft: Version) -> Version:
    """Keep others from changing or freezing the draft until the transaction ends. A frozen version is refused."""
    if not Version.objects.select_for_update().filter(pk=draft.pk, frozen_at=None).exists():
        raise RefusalError(f"{draft} is frozen. Start a draft to change its cases.")
    return draft


def _next_position(draft: Version) -> int:
    return int(draft.cases.aggregate(last=Max("position", default=-1))["last"]) + 1


def _check_names(draft: Version, cases: Sequence[Case]) -> None:
    """Refuse unsaved cases whose outputs would have the same file name as another case's."""
    own_ids = [case.pk for case in cases if case.pk]
    keys = {case.key for case in cases}
    namesakes = draft.all_cases().filter(key__in=keys).exclude(pk__in=own_ids)

    uses = Counter(case.place for case in [*namesakes, *cases])
    for (language, folder, key), count in uses.items():
        if count > 1:
            raise RefusalError(f"{folder} already has a case '{key}' ({language}).")


def _copy_cases(draft: Version, cases: QuerySet[Case]) -> None:
    """Copy cases of another version into the draft, with any categories that it lacks."""
    categories = {category.key: category for category in draft.categories.all()}

    def category_in_draft(original: Category) -> Category:
        if original.key not in categories:
            parent = category_in_draft(original.parent) if original.parent else None
            category = copy(original)
            category.pk = None  # so that saving makes a new row
            category.version = draft
            category.parent = parent
            category.save()
            categories[original.key] = category
        return categories[original.key]

    copies = list(cases.select_related("category__parent"))
    for case in copies:
        case.pk = None
        case.version = draft
        case.category = category_in_draft(case.category)

    _check_names(draft, copies)
    Case.objects.bulk_create(copies)
    _keep_pictures(draft, copies)
