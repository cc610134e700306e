"""Challenges, and the teams that take part in them."""

import secrets

from django.core.validators import MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from benchmarks.models import Benchmark, Version
from leaderboard.models.accounts import User

_AT_LEAST_ONE = [MinValueValidator(1)]


class Challenge(models.Model):
    """The rules under which a benchmark takes entries for a time.

    The hidden split is never judged on the benchmark's own boards. Its cases and each team's chosen entry are copied
    into a second benchmark, `final`, which is sealed, and private until the organiser reveals it.
    """

    benchmark = models.OneToOneField(Benchmark, models.CASCADE, related_name="challenge")
    opens_at = models.DateTimeField("Opens (UTC)", null=True, blank=True, help_text="Empty means at once.")
    closes_at = models.DateTimeField("Closes (UTC)", null=True, blank=True, help_text="Empty means not yet decided.")
    daily_limit = models.PositiveIntegerField(
        "Entries a day", null=True, blank=True, validators=_AT_LEAST_ONE, help_text="For one team, in any 24 hours."
    )
    total_limit = models.PositiveIntegerField(
        "Entries in all", null=True, blank=True, validators=_AT_LEAST_ONE, help_text="For one team."
    )
    team_size = models.PositiveIntegerField("Largest team", null=True, blank=True, validators=_AT_LEAST_ONE)
    rules = models.TextField(blank=True, max_length=10_000, help_text="Anything else that teams should know.")
    final = models.OneToOneField(Benchmark, models.SET_NULL, null=True, blank=True, related_name="final_of")
    scoring_began_at = models.DateTimeField(
        null=True, blank=True, help_text="From then on, its rules and choices are fixed, even after a discard."
    )
    revealed_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"The challenge on {self.benchmark}"

    def get_absolute_url(self) -> str:
        return reverse("challenge", args=[self.benchmark.slug])

    @property
    def has_opened(self) -> bool:
        return self.opens_at is None or self.opens_at <= timezone.now()

    @property
    def has_closed(self) -> bool:
        has_run_out = self.closes_at is not None and self.closes_at <= timezone.now()
        return has_run_out or self.scoring_began_at is not None

    @property
    def is_revealed(self) -> bool:
        return self.final_id is not None and self.revealed_at is not None

    def scored_version(self) -> Version | None:
        """The version from which the final scoring took its cases, once it has."""
        final_version = self.final.versions.order_by("number").first() if self.final else None
        if final_version is None:
            return None
        return self.benchmark.versions.filter(frozen_at__lte=final_version.frozen_at).order_by("number").last()


def new_invitation_key() -> str:
    return secrets.token_urlsafe(18)


class Team(models.Model):
    """People who share a challenge's limits, and one place in its final results."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="teams")
    name = models.CharField(max_length=60)
    invitation_key = models.CharField(max_length=50, unique=True, default=new_invitation_key)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["challenge", "name"], name="team_name_unique")]

    def __str__(self) -> str:
        return self.name


class TeamMember(models.Model):
    """A person's place in a team. It names the challenge again, so that the database allows one team in each."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="members")
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["challenge", "user"], name="one_team_a_challenge")]

    def __str__(self) -> str:
        return self.user.username
