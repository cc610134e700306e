"""Making, joining and leaving a challenge's teams."""

from django.db import transaction
from django.db.models import QuerySet

from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from editrank.text import fold_name
from leaderboard.accounts.sign_in import require_confirmed_email
from leaderboard.challenges.rules import team_of
from leaderboard.models import Challenge, Editor, Team, User
from leaderboard.models.challenges import new_invitation_key


@transaction.atomic
def create_team(challenge: Challenge, user: User, name: str) -> Team:
    _lock_for_newcomer(challenge, user)
    if not name.isprintable() or not any(character.isalnum() for character in name):
        raise RefusalError("A team's name needs a letter or digit, and no invisible characters.")
    if fold_name(name) in map(fold_name, challenge.teams.values_list("name", flat=True)):
        raise RefusalError(f"There is a team called {name} already. Ask one of its members for its link.")

    team = challenge.teams.create(name=name)
    team.members.create(challenge=challenge, user=user)
    return team


@transaction.atomic
def join_team(team: Team, user: User) -> None:
    challenge = team.challenge
    _lock_for_newcomer(challenge, user)
    if challenge.team_size and team.members.count() >= challenge.team_size:
        raise RefusalError(f"{team} is full. A team can have {challenge.team_size} members at most.")

    team.members.create(challenge=challenge, user=user)


@transaction.atomic
def leave_team(team: Team, user: User) -> None:
    """A team that has entered keeps its members, or they could start again under fresh limits."""
    Team.objects.select_for_update().get(pk=team.pk)
    if team.attempts.exists():
        raise RefusalError(f"{team} has sent an entry, so its members stay.")

    team.members.filter(user=user).delete()
    if not team.members.exists():
        team.delete()


def models_of_team(user: User, benchmark: Benchmark) -> QuerySet[Editor]:
    """The models that the user's team has entered here. Any member can enter them again, without owning them."""
    teams = Team.objects.filter(challenge__benchmark=benchmark, members__user=user)
    return Editor.objects.filter(submissions__team__in=teams)


def renew_invitation(team: Team) -> None:
    """Give the team a new link, so that the old one stops working."""
    team.invitation_key = new_invitation_key()
    team.save(update_fields=["invitation_key"])


def _lock_for_newcomer(challenge: Challenge, user: User) -> None:
    require_confirmed_email(user)
    challenge.refresh_from_db(from_queryset=Challenge.objects.select_for_update())
    if challenge.has_closed:
        raise RefusalError(f"{challenge} has closed.")
    if team := team_of(user, challenge):
        raise RefusalError(f"You are in the team {team} already, and can be in only one.")
