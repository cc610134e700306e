"""Reviewing the cases of a draft that a model has proposed. Each decision covers a case in all of its languages."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.errors import RefusalError
from benchmarks.models import Case, Category, Version
from benchmarks.protocols.fields import PROPOSED_BY, REVIEWED_BY
from benchmarks.services import drafts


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
