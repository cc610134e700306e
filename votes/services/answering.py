"""Taking a voter's answer."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from benchmarks.errors import RefusalError
from votes.models import Poll, Vote, Voter
from votes.services import voters

RATINGS = ("1", "2", "3", "4", "5")
Answer = Vote.Answer


@transaction.atomic
def answer(vote: Vote, choice: str) -> None:
    """`choice` is left, right, good or bad, or else a rating. A second answer to the same pair changes nothing."""
    stored_answer = _as_stored(vote, choice)
    if not Vote.objects.filter(pk=vote.pk, answer="").update(answer=stored_answer):
        return

    if vote.is_check:
        # The unbroken output may be a bad edit, so "both bad" passes.
        has_failed = stored_answer in (Answer.SECOND, Answer.GOOD)
        voter = Voter.objects.filter(pk=vote.voter_id)
        voter.update(checks=F("checks") + 1, failed_checks=F("failed_checks") + int(has_failed))
        if voter.filter(failed_checks__gte=voters.FAILED_CHECKS).exists():
            voters.recount(voter)
    elif vote.poll_id:
        Poll.objects.filter(pk=vote.poll_id).update(changed_at=timezone.now())


def _as_stored(vote: Vote, choice: str) -> str:
    left, right = (Answer.FIRST, Answer.SECOND) if vote.first_is_left else (Answer.SECOND, Answer.FIRST)
    pair_answers = {"left": left, "right": right, "good": Answer.GOOD, "bad": Answer.BAD}
    answers: dict[str, str] = {rating: rating for rating in RATINGS} if vote.is_rating else dict(pair_answers)
    if choice not in answers:
        raise RefusalError("That is not one of the answers.")
    return answers[choice]
