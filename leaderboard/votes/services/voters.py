"""Who a voter is, taking their answers, and whose votes count."""

from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from editrank.errors import RefusalError
from leaderboard.models import Submission, Team, TeamMember, User
from leaderboard.votes.models import NO_OPINION, Poll, Rater, Study, Vote, Voter

Answer = Vote.Answer
#: A voter's votes stop counting once they have failed this many checks, if those are over a third of their checks.
FAILED_CHECKS = 2
RATINGS = ("1", "2", "3", "4", "5")
#: A public vote is undone after its names were shown. So a voter may undo only this many, and a share of their votes.
FREE_UNDOS = 3
UNDO_SHARE = 0.1


def find_voter(user: User | AnonymousUser, remembered_id: int | None) -> Voter | None:
    """Find the account's voter, or else the one that the browser's session remembers. Signing in joins the two."""
    unclaimed = Voter.objects.filter(pk=remembered_id or 0, user=None)
    if not isinstance(user, User):
        return unclaimed.first()

    if unclaimed.exists():
        unclaimed.update(user=user)
        _recount(Voter.objects.filter(user=user))
    return Voter.objects.filter(user=user).order_by("pk").first()


def new_voter(user: User | AnonymousUser) -> Voter:
    return Voter.objects.create(user=user if isinstance(user, User) else None)


def own_submissions(user_id: int) -> QuerySet[Submission]:
    """Those of the user's models and teams. An organiser's baselines are not the organiser's own."""
    teams = Team.objects.filter(members__user=user_id)
    is_own = Q(editor__owners=user_id) | Q(team__in=teams) | Q(uploader=user_id, by_organiser=False)
    return Submission.objects.filter(is_own)


def mark_own_votes(votes: QuerySet[Vote]) -> None:
    """Nobody is offered their own model. But they may have voted before they signed in, or before it was theirs."""
    voters = Voter.objects.filter(pk__in=votes.values("voter")).exclude(user=None)
    owners = User.objects.filter(pk__in=voters.values("user"))
    is_in_team = Q(pk__in=TeamMember.objects.values("user"))
    owners = owners.filter(Q(editors__isnull=False) | Q(submissions__isnull=False) | is_in_team)

    for user_id in set(owners.values_list("pk", flat=True)):
        own = own_submissions(user_id)
        votes.filter(Q(first__in=own) | Q(second__in=own), voter__user=user_id, is_own=False).update(is_own=True)


def left_out_voters() -> QuerySet[Voter]:
    """Those whom an admin has voided or who fail their checks, with every other voter of the same accounts."""
    is_careless = Q(failed_checks__gte=FAILED_CHECKS, checks__lt=3 * F("failed_checks"))
    direct = Voter.objects.filter(Q(voided=True) | is_careless)
    return Voter.objects.filter(Q(pk__in=direct) | Q(user__in=direct.exclude(user=None).values("user")))


def counted(votes: QuerySet[Vote]) -> QuerySet[Vote]:
    """Keep the public votes that count."""
    opinions = votes.exclude(answer__in=NO_OPINION).filter(is_check=False, is_own=False)
    return opinions.exclude(voter__in=left_out_voters())


@transaction.atomic
def set_voided(voters: QuerySet[Voter], *, voided: bool) -> int:
    chosen = Voter.objects.filter(pk__in=list(voters.values_list("pk", flat=True)))
    count = chosen.update(voided=voided)
    _recount(chosen)

    raters = Rater.objects.filter(voter__in=chosen)
    raters.update(is_counted=False if voided else None)
    Study.objects.filter(raters__in=raters).update(changed_at=timezone.now())
    return count


def _recount(voters: QuerySet[Voter]) -> None:
    """Have every poll counted again in which these voters, or their accounts, took part."""
    is_theirs = Q(voter__in=voters) | Q(voter__user__in=voters.exclude(user=None).values("user"))
    Poll.objects.filter(pk__in=Vote.objects.filter(is_theirs).values("poll")).update(changed_at=timezone.now())


def unlink(user: User) -> None:
    """Before an account is deleted, settle all that depends on knowing whose its votes are."""
    voters = Voter.objects.filter(user=user)
    public_votes = Vote.objects.filter(voter__in=voters, study=None)
    mark_own_votes(public_votes)

    opinions = public_votes.filter(is_check=False).exclude(answer__in=NO_OPINION)
    first_on_each_pair = opinions.values("case", "first", "second").annotate(earliest=Min("pk")).values("earliest")
    opinions.exclude(pk__in=first_on_each_pair).delete()

    if left_out_voters().filter(user=user).exists():
        voters.update(voided=True)
    _recount(voters)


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
        if has_failed or voter.filter(failed_checks__gte=FAILED_CHECKS).exists():
            _recount(voter)


def _as_stored(vote: Vote, choice: str) -> str:
    left, right = (Answer.FIRST, Answer.SECOND) if vote.first_is_left else (Answer.SECOND, Answer.FIRST)
    pair_answers = {"left": left, "right": right, "good": Answer.GOOD, "bad": Answer.BAD}
    answers: dict[str, str] = {rating: rating for rating in RATINGS} if vote.is_rating else dict(pair_answers)
    answers["skip"] = Answer.SKIPPED
    if choice not in answers:
        raise RefusalError("That is not one of the answers.")
    return answers[choice]
