"""Admins' decisions about an entry. Each has a reason, which goes on the entry's public record."""

from django.db import transaction
from django.db.models import OuterRef, Subquery

from benchmarks.errors import RefusalError
from judging.queue import runs
from leaderboard.lifecycle import deleting
from leaderboard.models import Board, Entry, Event, User
from leaderboard.submissions.locking import lock_submission

Kind = Event.Kind
_FLAGS = {
    Kind.VERIFY: ("verified", True),
    Kind.UNVERIFY: ("verified", False),
    Kind.HIDE: ("hidden", True),
    Kind.SHOW: ("hidden", False),
}
DECISIONS = {
    Kind.VERIFY.value: "Verify",
    Kind.UNVERIFY.value: "Take the verification back",
    Kind.HIDE.value: "Hide",
    Kind.SHOW.value: "Show again",
    Kind.RETRY.value: "Retry the judge's failures",
    Kind.UNREADABLE.value: "Rule an output unreadable",
}
MAX_REASON = 1000


@transaction.atomic
def decide(entry: Entry, admin: User, decision: str, reason: str, case: str = "") -> None:
    """`case` is an id, or `category/id`."""
    submission, kind = lock_submission(entry.submission), Kind(decision)
    if kind == Kind.RETRY:
        deleting.retry(entry, admin)
    elif kind == Kind.UNREADABLE:
        reason = _rule_unreadable(entry, case, reason)
    else:
        field, value = _FLAGS[kind]
        if getattr(submission, field) == value:
            raise RefusalError(f"The entry is {'' if value else 'not '}{field}{' already' * value}.")
        setattr(submission, field, value)
        submission.save(update_fields=[field])
    submission.events.create(kind=kind, reason=reason, actor=admin)


def _rule_unreadable(entry: Entry, name: str, reason: str) -> str:
    """The case then gets the floor, which lets an entry finish that the judge always fails on."""
    board, submission = entry.board, entry.submission
    cases = board.version.cases_in(board.language).filter(key=name.rpartition("/")[2])
    if len(found := [case for case in cases if name in (case.key, f"{case.category.folder}/{case.key}")]) != 1:
        raise RefusalError(f"'{name}' names {len(found)} cases of this board. Give it as category/id.")
    usable = submission.outputs.filter(case=found[0]).exclude(asset=None)
    problem = f"was ruled unreadable by an admin: {reason.rstrip('.')}"
    if not usable.update(asset=None, problem=problem, warning="", unchanged=None, ruled=True):
        raise RefusalError(f"The entry has no usable output for {name}.")
    for sibling in submission.entries.filter(board__version=board.version):
        runs.drop_case(sibling.run, found[0])
    return f"{found[0].category.folder}/{found[0].key}: {reason}"


def hidden_entries(board: Board) -> list[tuple[int, str]]:
    """Each published entry that is hidden, with the reason. Its name may be the trouble, so it is left out."""
    reasons = Event.objects.filter(submission=OuterRef("submission"), kind=Kind.HIDE).order_by("-pk").values("reason")
    hidden = board.entries.filter(submission__hidden=True, submission__published_at__isnull=False)
    return list(hidden.annotate(reason=Subquery(reasons[:1])).order_by("pk").values_list("pk", "reason"))
