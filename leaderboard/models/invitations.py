"""Invitations to a role: organiser or guest of a benchmark, or co-owner of a model."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from benchmarks.models import Benchmark, Membership
from leaderboard.models.accounts import User
from leaderboard.models.challenges import new_invitation_key
from leaderboard.models.submissions import Editor

INVITATION_LASTS = timedelta(days=14)


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def open(self) -> "InvitationQuerySet":
        unexpired = self.filter(created_at__gt=timezone.now() - INVITATION_LASTS)
        return unexpired.select_related("benchmark", "editor", "user", "sender").order_by("pk")


class Invitation(models.Model):
    """The offer of a role. Deleting the row revokes it."""

    class Role(models.TextChoices):
        ORGANISER = Membership.Role.ORGANISER.value, "an organiser"
        GUEST = Membership.Role.GUEST.value, "a guest"
        OWNER = "owner", "an owner"

    key = models.CharField(max_length=50, unique=True, default=new_invitation_key)
    role = models.CharField(max_length=10, choices=Role)
    benchmark = models.ForeignKey(Benchmark, models.CASCADE, null=True, blank=True, related_name="invitations")
    editor = models.ForeignKey(Editor, models.CASCADE, null=True, blank=True, related_name="invitations")
    user = models.ForeignKey(
        User, models.CASCADE, null=True, blank=True, related_name="invitations", help_text="Empty for a guests' link."
    )
    sender = models.ForeignKey(User, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    objects = InvitationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(user__isnull=False) | Q(role="guest"), name="only_guests_by_link")
        ]

    def __str__(self) -> str:
        return f"{self.get_role_display()} of {self.benchmark or self.editor}"

    def get_absolute_url(self) -> str:
        return reverse("invitation", args=[self.key])

    @property
    def expires_at(self) -> datetime:
        return self.created_at + INVITATION_LASTS
