"""Whether a challenge takes an entry: its times, and each team's limits. Other benchmarks always take one."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.contrib.auth.models import AnonymousUser
from django.utils import timezone

from benchmarks.errors import RefusalError
from benchmarks.models import Benchmark
from leaderboard.models import Challenge, Team, User

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Allowance:
    """How many more entries a team may send. None means that there is no such limit."""

    today: int | None
    in_all: int | None
    #: When the oldest entry of the last 24 hours stops counting.
    frees_at: datetime | None


def challenge_of(benchmark: Benchmark) -> Challenge | None:
    return Challenge.objects.filter(benchmark=benchmark).first()


def is_final(benchmark: Benchmark) -> bool:
    """Whether a benchmark holds the final results of a challenge."""
    return Challenge.objects.filter(final=benchmark).exists()


def team_of(user: User | AnonymousUser, challenge: Challenge) -> Team | None:
    return challenge.teams.filter(members__user=user.pk or 0).first()


def check_not_final(benchmark: Benchmark) -> None:
    if is_final(benchmark):
        raise RefusalError(f"{benchmark} is a record of a finished challenge, and does not change.")


def check_open(benchmark: Benchmark) -> None:
    """Refuse new outputs outside a challenge's times."""
    check_not_final(benchmark)
    challenge = challenge_of(benchmark)
    if challenge is None:
        return

    if not challenge.has_opened:
        raise RefusalError(f"{challenge} opens on {challenge.opens_at:%d %b %Y at %H:%M} UTC.")
    if challenge.has_closed:
        when = f" on {challenge.closes_at:%d %b %Y at %H:%M} UTC" if challenge.closes_at else ""
        raise RefusalError(f"{challenge} closed{when}, and takes no more entries.")


def entering_team(user: User, benchmark: Benchmark) -> Team | None:
    """The team that a user's entry is for. It is None if the benchmark has no challenge."""
    challenge = challenge_of(benchmark)
    if challenge is None:
        return None

    team = team_of(user, challenge)
    if team is None:
        raise RefusalError(f"{challenge} takes entries from teams. Make or join one at {challenge.get_absolute_url()}")
    return team


def check_may_enter(user: User, benchmark: Benchmark, entries: int) -> None:
    check_open(benchmark)
    if team := entering_team(user, benchmark):
        check_limits(team, entries)


def allowance(team: Team) -> Allowance:
    """An entry counts even after it is deleted, or cancelled once any of its scores could be seen."""
    challenge = team.challenge
    times = list(team.attempts.order_by("created_at").values_list("created_at", flat=True))
    recent_times = [time for time in times if time > timezone.now() - _DAY]

    return Allowance(
        today=None if challenge.daily_limit is None else max(0, challenge.daily_limit - len(recent_times)),
        in_all=None if challenge.total_limit is None else max(0, challenge.total_limit - len(times)),
        frees_at=recent_times[0] + _DAY if recent_times else None,
    )


def check_limits(team: Team, entries: int) -> None:
    challenge = team.challenge
    left = allowance(team)

    if left.in_all is not None and entries > left.in_all:
        raise RefusalError(
            f"{team} has {left.in_all} of its {challenge.total_limit} entries left, and this needs {entries}."
        )
    if left.today is not None and entries > left.today:
        when = f" It gets one more at {left.frees_at:%H:%M} UTC." if left.frees_at else ""
        raise RefusalError(
            f"{team} has {left.today} of its {challenge.daily_limit} entries a day left, "
            f"and this needs {entries}.{when}"
        )
