"""Taking a voter's answer, and taking it back."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from editrank.errors import RefusalError
from leaderboard.votes.models import NO_OPINION, Poll, Study, Vote, Voter
from leaderboard.votes.services import voters

RATINGS = ("1", "2", "3", "4", "5")
#: A public vote is undone after its names were shown. So a voter may undo only this many, and a share of their votes.
FREE_UNDOS = 3
UNDO_SHARE = 0.1
Answer = Vote.Answer


@transaction.atomic
def answer(vote: Vote, choice: str) -> None:
    """`choice` is left, right, good or bad, or a rating, or skip. A second answer to the same pair changes nothing."""
    stored_answer = _as_stored(vote, choice)
    voter = _lock_voter(vote)
    if not Vote.objects.filter(pk=vote.pk, answer="").update(answer=stored_answer):
        return

    voter.last_answered = vote.key
    voter.save(update_fields=["last_answered"])
    _note_change(vote, stored_answer, step=1)


@transaction.atomic
def undo(vote: Vote) -> None:
    """Take back a voter's last answer. A study asks the item again. A board does not, since it has named the models."""
    voter = _lock_voter(vote)
    vote.refresh_from_db()
    if vote.key != voter.last_answered:
        raise RefusalError("Only your last answer can be undone.")
    if not can_be_undone(vote):
        return

    if vote.poll_id:
        undone_count = voter.votes.filter(answer=Answer.UNDONE).count()
        if undone_count >= FREE_UNDOS + int(UNDO_SHARE * voter.votes.exclude(answer__in=NO_OPINION).count()):
            raise RefusalError("You have undone too many votes after seeing their names, so this one stays.")

    Vote.objects.filter(pk=vote.pk).update(answer=Answer.UNDONE if vote.poll_id else "")
    _note_change(vote, vote.answer, step=-1)


def can_be_undone(vote: Vote) -> bool:
    return bool(vote.answer) if vote.study_id else vote.answer not in NO_OPINION


def _lock_voter(vote: Vote) -> Voter:
    return Voter.objects.select_for_update().get(pk=vote.voter_id)


def _note_change(vote: Vote, stored_answer: str, step: int) -> None:
    """Have the results counted again. `step` is 1 for an answer that is given, and -1 for one that is taken back."""
    if vote.study_id:
        Study.objects.filter(pk=vote.study_id).update(changed_at=timezone.now())
    elif not vote.is_check:
        Poll.objects.filter(pk=vote.poll_id or 0).update(changed_at=timezone.now())
    elif stored_answer != Answer.SKIPPED:
        # The unbroken output may be a bad edit, so "both bad" passes.
        has_failed = stored_answer in (Answer.SECOND, Answer.GOOD)
        voter = Voter.objects.filter(pk=vote.voter_id)
        voter.update(checks=F("checks") + step, failed_checks=F("failed_checks") + step * has_failed)
        if has_failed or voter.filter(failed_checks__gte=voters.FAILED_CHECKS).exists():
            voters.recount(voter)


def _as_stored(vote: Vote, choice: str) -> str:
    left, right = (Answer.FIRST, Answer.SECOND) if vote.first_is_left else (Answer.SECOND, Answer.FIRST)
    pair_answers = {"left": left, "right": right, "good": Answer.GOOD, "bad": Answer.BAD}
    answers: dict[str, str] = {rating: rating for rating in RATINGS} if vote.is_rating else dict(pair_answers)
    answers["skip"] = Answer.SKIPPED
    if choice not in answers:
        raise RefusalError("That is not one of the answers.")
    return answers[choice]
