"""What a challenge allows just now: entries within its times and limits, and changes to its split and results."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from benchmarks.models import Benchmark, Case, Version
from editrank.errors import RefusalError
from leaderboard.models import Attempt, Challenge, Submission, Team, User
from leaderboard.models.submissions import BASELINE_KEY

#: The fields of a challenge that its organiser sets.
RULES = ("opens_at", "closes_at", "daily_limit", "total_limit", "team_size", "rules")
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


def team_of(user: User | AnonymousUser, challenge: Challenge) -> Team | None:
    return challenge.teams.filter(members__user=user.pk or 0).first()


@transaction.atomic
def save_rules(challenge: Challenge) -> None:
    """Start a challenge, or save its `RULES`. They are fixed once the organiser can have seen a final score."""
    stored = Challenge.objects.select_for_update().filter(pk=challenge.pk).first()
    if stored and stored.scoring_began_at:
        raise RefusalError("The final scoring has begun, so the dates, limits and rules cannot change.")
    challenge.save(update_fields=RULES if stored else None)


def check_not_revealed(benchmark: Benchmark) -> None:
    """Refuse what is possible in final results only until they are revealed, such as a ruling on an output."""
    if Challenge.objects.filter(final=benchmark, revealed_at__isnull=False).exists():
        raise RefusalError("These final results have been revealed, and do not change.")


def check_open(benchmark: Benchmark) -> None:
    """Refuse new outputs outside a challenge's times."""
    benchmark.check_not_sealed()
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


def check_split(draft: Version) -> None:
    """Refuse a draft that hides a case whose scores have been shown, or shows one whose final scores are secret."""
    benchmark = draft.benchmark
    latest = benchmark.latest_version()
    if latest is None:
        return

    hidden_before = latest.cases.filter(hidden=True)
    if _has_had_entries(benchmark):
        newly_hidden = draft.cases.filter(hidden=True).exclude(_is_among(hidden_before))
        shown = Case.objects.filter(version__benchmark=benchmark, hidden=False).exclude(version=draft)
        if case := newly_hidden.filter(_is_among(shown)).first():
            raise RefusalError(
                f"{case.path} cannot be hidden, because its scores have been shown. "
                "Once there are entries, only new cases can be."
            )

    is_scoring = Challenge.objects.filter(benchmark=benchmark, final__isnull=False, revealed_at=None).exists()
    if is_scoring and (case := draft.cases.filter(_is_among(hidden_before), hidden=False).first()):
        raise RefusalError(f"{case.path} must stay hidden until the final ranks are revealed.")


def _has_had_entries(benchmark: Benchmark) -> bool:
    """A deleted entry leaves its attempt. The row of unchanged sources is nobody's entry."""
    submissions = Submission.objects.filter(version__benchmark=benchmark, cancelled=False)
    return (
        submissions.exclude(editor__key=BASELINE_KEY).exists() or Attempt.objects.filter(benchmark=benchmark).exists()
    )


def _is_among(cases: QuerySet[Case]) -> Exists:
    """Cases of two versions are the same if they have one source, and one id or one instruction."""
    same_words = Q(key=OuterRef("key")) | Q(instruction=OuterRef("instruction"))
    return Exists(cases.filter(same_words, source=OuterRef("source")))
