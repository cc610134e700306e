"""Reviewing the cases of a draft that a model has proposed. Each decision covers a case in all of its languages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from benchmarks.models import Case, Category, Trace, Version
from benchmarks.services import drafts
from benchmarks.services.staging import StagedCase
from editrank.errors import RefusalError
from editrank.protocols.fields import PROPOSED_BY, REVIEWED_BY
from editrank.text import fold_name


@dataclass(frozen=True)
class Tally:
    category: Category
    #: Those that need no review, because they have had one or because a person wrote them.
    accepted: int
    waiting: int


def unreviewed(version: Version) -> QuerySet[Case]:
    return version.cases.filter(extras__has_key=PROPOSED_BY).exclude(extras__has_key=REVIEWED_BY)


def unreviewed_count(version: Version) -> int:
    return _by_category(unreviewed(version)).total()


def holding_up_count(draft: Version) -> int:
    """How many proposals need a review before a freeze. Those that the latest version has are public already."""
    frozen_copies = Case.objects.filter(
        version=draft.benchmark.latest_version(), source=OuterRef("source"), instruction=OuterRef("instruction")
    )
    return _by_category(unreviewed(draft).exclude(Exists(frozen_copies))).total()


def without_repeats(draft: Version, staged: Sequence[StagedCase], *, are_fresh: bool) -> list[StagedCase]:
    """Leave out the proposals that would replace a curator's case, or bring a rejected one back.

    With `are_fresh`, the site has just proposed all of these, and they replace no case at all. Otherwise they are the
    rows of a table, whose author may have corrected proposals that are still waiting for a review.
    """
    settled_cases = draft.all_cases()
    if not are_fresh:
        settled_cases = settled_cases.exclude(pk__in=unreviewed(draft))

    rejections = draft.benchmark.traces.filter(kind=Trace.Kind.REJECTION)
    settled_keys = set(rejections.values_list("key", flat=True))
    settled_places = set()
    for case in settled_cases:
        settled_keys.add(drafts.proposal_key(case.category.folder, case.key, case.source_id, case.extras))
        settled_places.add((fold_name(case.category.folder), case.key))

    def is_repeat(case: StagedCase) -> bool:
        is_proposal = are_fresh or (PROPOSED_BY in case.extras and REVIEWED_BY not in case.extras)
        key = drafts.proposal_key(case.category, case.id, case.source, case.extras)
        place = (fold_name(case.category), case.id)
        return is_proposal and (key in settled_keys or place in settled_places)

    return [case for case in staged if not is_repeat(case)]


def tallies(draft: Version) -> list[Tally]:
    waiting = _by_category(unreviewed(draft))
    in_all = _by_category(draft.cases.all())
    categories = draft.categories.filter(pk__in=in_all)
    return [Tally(one, in_all[one.pk] - waiting[one.pk], waiting[one.pk]) for one in categories]


def _by_category(cases: QuerySet[Case]) -> Counter[int]:
    return Counter(category for category, _ in set(cases.values_list("category", "key")))


def next_proposal(draft: Version, quota: int | None) -> list[Case]:
    """The next case to review, in each of its languages. A category that has reached the quota is passed over."""
    full = [tally.category for tally in tallies(draft) if quota and tally.accepted >= quota]
    case = unreviewed(draft).exclude(category__in=full).first()
    return in_all_languages(case) if case else []


def in_all_languages(case: Case) -> list[Case]:
    return [case, *drafts.translations(case)]


@transaction.atomic
def accept(case: Case, instructions: Mapping[int, str], reviewer: str) -> None:
    """`instructions` holds the reviewer's wording, by the id of each language's case."""
    _check_waiting(case)
    for one in in_all_languages(case):
        one.instruction = instructions.get(one.pk, one.instruction)
        drafts.save_case(one, {REVIEWED_BY: reviewer})


@transaction.atomic
def reject(case: Case) -> None:
    _check_waiting(case)
    drafts.retire_cases(case.category.cases.filter(key=case.key))


def reject_the_rest(draft: Version) -> int:
    count = unreviewed_count(draft)
    drafts.retire_cases(unreviewed(draft))
    return count


def _check_waiting(case: Case) -> None:
    Version.objects.select_for_update().get(pk=case.version_id)
    if not unreviewed(case.version).filter(pk=case.pk).exists():
        raise RefusalError("Someone else has just reviewed that case, so nothing was changed.")
