"""Counting the judge's calls that freezing a draft would cause, so that its organiser knows beforehand."""

from dataclasses import dataclass

from django.conf import settings

from benchmarks.models import Case, Version
from judging.models import Judge
from judging.services.metering import spending_of
from judging.services.verdicts import requests_for_stored_case, stored_medium, verdict_key
from leaderboard.boards.opening import current_judge
from leaderboard.curation.carry_over import submissions_to_carry_over
from leaderboard.models import Board


@dataclass(frozen=True)
class FreezeCalls:
    """The calls for a draft's board in one language."""

    language: str
    judge: Judge
    #: The most calls that the freeze queues, for the unedited sources and the entries that are carried over.
    at_freeze: int
    #: The calls for each entry that is uploaded afterwards.
    for_an_entry: int
    #: The further calls for each finalist of a challenge, which are those about the hidden cases.
    for_a_finalist: int
    #: The judge's most calls in a day. None for a judge that is no endpoint.
    daily_cap: int | None


def count_freeze_calls(draft: Version) -> list[FreezeCalls]:
    """Count the calls for each of the draft's languages. Raises `RefusalError` if no judge can score the draft."""
    return [_count(draft, language) for language in draft.languages()]


def _count(draft: Version, language: str) -> FreezeCalls:
    judge = current_judge(draft, language)
    asked_before = _asked_before(draft, language, judge)

    earlier_cases = Case.objects.filter(version__benchmark=draft.benchmark_id, language=language).exclude(version=draft)
    earlier_tasks = {case.task for case in earlier_cases}
    carried_entries = submissions_to_carry_over(Board(version=draft, language=language)).count()

    at_freeze = 0
    for_an_entry = 0
    for case in draft.cases_in(language):
        calls = _calls_about(case, judge)
        for_an_entry += len(calls)

        new_calls = len(calls - asked_before)
        if settings.EDITRANK_UNCHANGED_ROW:
            at_freeze += new_calls
        if case.task in earlier_tasks:  # otherwise no earlier entry has an output for it
            at_freeze += new_calls * carried_entries

    hidden_cases = draft.cases_to_answer(language).filter(hidden=True)
    for_a_finalist = sum(len(_calls_about(case, judge)) for case in hidden_cases)
    daily_cap = spending_of(judge).daily_cap if judge.model_name else None
    return FreezeCalls(language, judge, at_freeze, for_an_entry, for_a_finalist, daily_cap)


def _asked_before(draft: Version, language: str, judge: Judge) -> set[str]:
    """The calls that the latest version's board asks of the same judge. Their verdicts carry over."""
    latest = draft.benchmark.latest_version()
    if latest is None or not latest.boards.filter(language=language, judge=judge).exists():
        return set()

    calls: set[str] = set()
    for case in latest.cases_in(language):
        calls |= _calls_about(case, judge)
    return calls


def _calls_about(case: Case, judge: Judge) -> set[str]:
    """Name each call about a case by its verdict's key. No output is opened, so a name stands in for each."""
    outputs = [stored_medium(judge, f"{case.task}{slot}") for slot in case.slots]
    requests = requests_for_stored_case(judge, case, outputs)
    return {verdict_key(judge, request) for request in requests if not request.question.metric}
