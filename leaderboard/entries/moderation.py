"""Admins' and organisers' decisions about an entry. Each has a reason, which goes in the entry's public history."""

from django.db import transaction
from django.db.models import F, OuterRef, Subquery

from benchmarks.models import Case
from editrank.errors import RefusalError
from judging.queue import runs
from leaderboard.accounts.rights import Action, may, require
from leaderboard.boards.entries import lock_submission
from leaderboard.challenges.rules import check_not_revealed
from leaderboard.entries import cancelling, overlaps
from leaderboard.models import Board, Entry, Event, Submission, User
from leaderboard.models.submissions import AN_ADMIN

Kind = Event.Kind

#: Every decision that can be taken, with its label.
DECISIONS = {
    Kind.VERIFY.value: "Verify",
    Kind.UNVERIFY.value: "Take the verification back",
    Kind.HIDE.value: "Hide",
    Kind.SHOW.value: "Show again",
    Kind.RETRY.value: "Retry the judge's failures",
    Kind.UNREADABLE.value: "Rule an output unreadable",
    Kind.CLEAR.value: "Clear the mark for matching outputs",
}
#: The decisions that only set a field of the submission, with that field and its new value.
_FLAGS = {
    Kind.VERIFY: ("verified", True),
    Kind.UNVERIFY: ("verified", False),
    Kind.HIDE: ("hidden", True),
    Kind.SHOW: ("hidden", False),
}
MAX_REASON = 1000


@transaction.atomic
def decide(entry: Entry, user: User, decision: str, reason: str, case: str = "") -> None:
    """Carry out one of `DECISIONS`, and record it. To rule an output unreadable, `case` is `id` or `category/id`."""
    submission = lock_submission(entry.submission, even_if_final=True)
    require(user, Action.DECIDE, submission)
    if decision not in (Kind.HIDE, Kind.SHOW):  # An admin must be able to take any picture down. That leaves a gap.
        check_not_revealed(submission.version.benchmark)
    if decision == Kind.SHOW and _was_hidden_at_the_reveal(submission):
        raise RefusalError("The final results were revealed without this entry, and do not change.")

    is_admin = may(user, Action.OVERRULE_ADMIN, submission)
    event = Event(submission=submission, kind=decision, reason=reason, actor=user, by_organiser=not is_admin)

    if decision == Kind.RETRY:
        cancelling.retry(entry, user)
    elif decision == Kind.UNREADABLE:
        ruled_case = _rule_unreadable(entry, case, event)
        event.reason = f"{ruled_case.path}: {reason}"
    elif decision == Kind.CLEAR:
        overlaps.clear_mark(submission)
    else:
        _set_flag(submission, event)
    event.save()


def _was_hidden_at_the_reveal(submission: Submission) -> bool:
    revealed_at = F("submission__version__benchmark__final_of__revealed_at")
    earlier_events = submission.events.filter(created_at__lte=revealed_at)
    last_decision = earlier_events.filter(kind__in=[Kind.HIDE, Kind.SHOW]).order_by("pk").last()
    return last_decision is not None and last_decision.kind == Kind.HIDE


def _set_flag(submission: Submission, event: Event) -> None:
    """An organiser cannot undo what an admin has set. An admin can repeat an organiser's decision as their own."""
    field, value = _FLAGS[Kind(event.kind)]
    set_by = submission.hidden_by if field == "hidden" else submission.verified_by
    if event.by_organiser and set_by == AN_ADMIN:
        raise RefusalError(f"An admin has {field} this entry, so only an admin can change that.")

    takes_over = value and set_by != event.decider
    if getattr(submission, field) == value and not takes_over:
        raise RefusalError(f"The entry is {field} already." if value else f"The entry is not {field}.")

    setattr(submission, field, value)
    submission.save(update_fields=[field])


def _rule_unreadable(entry: Entry, case_name: str, event: Event) -> Case:
    """Mark a case's outputs as unreadable, and return the case.

    The case then gets the lowest score. That lets an entry finish although the judge always fails on this output.
    """
    submission = entry.submission
    case = _find_case(entry.board, case_name)

    usable_outputs = submission.outputs.filter(case=case).exclude(asset=None)
    problem = f"was ruled unreadable by {event.decider}: {event.reason.rstrip('.')}"
    ruled_count = usable_outputs.update(asset=None, problem=problem, warning="", unchanged=None, ruled=True)
    if not ruled_count:
        raise RefusalError(f"The entry has no usable output for {case_name}.")

    for affected_entry in submission.entries.filter(board__version=entry.board.version):
        runs.drop_cases(affected_entry.run, [case.pk])
    return case


def _find_case(board: Board, name: str) -> Case:
    key = name.rpartition("/")[2]
    candidates = board.version.cases_in(board.language).filter(key=key)
    matches = [case for case in candidates if name in (case.key, case.path)]
    if len(matches) != 1:
        raise RefusalError(f"'{name}' names {len(matches)} cases of this board. Give it as category/id.")
    return matches[0]


def hidden_entries(board: Board) -> list[tuple[int, str]]:
    """The id of each published entry that is hidden, with the reason.

    The model's name is left out, since the name may be why it was hidden.
    """
    hidings = Event.objects.filter(submission=OuterRef("submission"), kind=Kind.HIDE)
    latest_reason = Subquery(hidings.order_by("-pk").values("reason")[:1])

    hidden = board.entries.filter(submission__hidden=True, submission__published_at__isnull=False)
    return list(hidden.annotate(reason=latest_reason).order_by("pk").values_list("pk", "reason"))
