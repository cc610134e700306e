"""The record of what happened: each attempt of a model, and each event of a submission."""

from django.db import models
from django.utils import timezone

from benchmarks.models import Benchmark
from leaderboard.models.accounts import User
from leaderboard.models.challenges import Team
from leaderboard.models.submissions import AN_ADMIN, THE_ORGANISER, Editor, Submission


class Attempt(models.Model):
    """One time that a model was sent to the judge. It outlives its submission, for quotas and the count of attempts."""

    submission = models.OneToOneField(Submission, models.SET_NULL, null=True, blank=True, related_name="attempt")
    editor = models.ForeignKey(Editor, models.CASCADE, related_name="attempts")
    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="+")
    language = models.CharField(max_length=8)
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="attempts")
    charged_at = models.DateTimeField(null=True, blank=True, help_text="Empty once it is cancelled.")
    team = models.ForeignKey(Team, models.SET_NULL, null=True, blank=True, related_name="attempts")
    created_at = models.DateTimeField(default=timezone.now, help_text="A team's limits count from this.")

    def __str__(self) -> str:
        return f"Attempt {self.pk}"


class Event(models.Model):
    """A line of a submission's history, which is as public as the submission. Rows are only ever added."""

    class Kind(models.TextChoices):
        PUBLISH = "publish", "Published"
        WITHDRAW = "withdraw", "Withdrawn"
        AMEND = "amend", "Declarations changed"
        TAKE_BACK = "take_back", "Added outputs taken back"
        VERIFY = "verify", "Verified"
        UNVERIFY = "unverify", "No longer verified"
        HIDE = "hide", "Hidden"
        SHOW = "show", "Shown again"
        RETRY = "retry", "Judging retried"
        UNREADABLE = "unreadable", "An output ruled unreadable"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=12, choices=Kind)
    reason = models.TextField(blank=True)
    actor = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    by_organiser = models.BooleanField(
        default=False, help_text="For a decision: it was the organiser's, not an admin's."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        kinds = self.Kind
        if self.kind in (kinds.VERIFY, kinds.HIDE, kinds.SHOW, kinds.RETRY, kinds.UNREADABLE):
            return f"{self.get_kind_display()} by {self.decider}"
        return self.get_kind_display()

    @property
    def decider(self) -> str:
        return THE_ORGANISER if self.by_organiser else AN_ADMIN
