"""Who a voter is, and whose votes count."""

from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from leaderboard.models import Submission, Team, TeamMember, User
from leaderboard.votes.models import NO_OPINION, Poll, Rater, Study, Vote, Voter

#: A voter's votes stop counting once they have failed this many checks, if those are over a third of their checks.
FAILED_CHECKS = 2


def find_voter(user: User | AnonymousUser, remembered_id: int | None) -> Voter | None:
    """Find the account's voter, or else the one that the browser's session remembers. Signing in joins the two."""
    unclaimed = Voter.objects.filter(pk=remembered_id or 0, user=None)
    if not isinstance(user, User):
        return unclaimed.first()

    if unclaimed.exists():
        unclaimed.update(user=user)
        recount(Voter.objects.filter(user=user))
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
    recount(chosen)

    raters = Rater.objects.filter(voter__in=chosen)
    raters.update(is_counted=False if voided else None)
    Study.objects.filter(raters__in=raters).update(changed_at=timezone.now())
    return count


def recount(voters: QuerySet[Voter]) -> None:
    """Have every poll counted again in which these voters, or their accounts, took part."""
    is_theirs = Q(voter__in=voters) | Q(voter__user__in=voters.exclude(user=None).values("user"))
    Poll.objects.filter(pk__in=Vote.objects.filter(is_theirs).values("poll")).update(changed_at=timezone.now())


def unlink(user: User) -> None:
    """Before an account is deleted, settle all that depends on knowing whose its votes are."""
    voters = Voter.objects.filter(user=user)
    public_votes = Vote.objects.filter(voter__in=voters, study=None)
    mark_own_votes(public_votes)
    _delete_repeats(public_votes.filter(is_check=False).exclude(answer__in=NO_OPINION))
    if left_out_voters().filter(user=user).exists():
        voters.update(voided=True)
    recount(voters)


def _delete_repeats(votes: QuerySet[Vote]) -> None:
    """Keep the first vote on each pair."""
    firsts = votes.values("case", "first", "second").annotate(earliest=Min("pk")).values("earliest")
    votes.exclude(pk__in=firsts).delete()
