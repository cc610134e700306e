"""What past tables need of entries that have since been changed or deleted."""

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from leaderboard.models.boards import Board
from leaderboard.models.submissions import Submission


class PastDetails(models.Model):
    """What tables showed of a submission until it was renamed, or described anew. It is deleted with it."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="past_details")
    until = models.DateTimeField(auto_now_add=True)
    editor_id = models.PositiveBigIntegerField(help_text="Its model then, which may no longer exist.")
    editor_name = models.CharField(max_length=100)
    details = models.JSONField(encoder=DjangoJSONEncoder, help_text="Values of its fields, by name.")

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "past details"

    def __str__(self) -> str:
        return f"Past details {self.pk}"


class RemovedEntry(models.Model):
    """A stretch of time in which a board ranked an entry that has been deleted since. It has no name or score."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="removed_entries")
    ranked_from = models.DateTimeField()
    ranked_until = models.DateTimeField()
    displaced = models.JSONField(default=list, help_text="The ids of the entries that it was ranked in place of.")

    class Meta:
        verbose_name_plural = "removed entries"

    def __str__(self) -> str:
        return f"Removed entry {self.pk}"


class RemovedSlice(models.Model):
    """Which standings a deleted entry was ahead of, and how clearly, on one subset and one category."""

    removed_entry = models.ForeignKey(RemovedEntry, models.CASCADE, related_name="slices")
    subset = models.CharField(max_length=50, blank=True)
    category = models.CharField(max_length=100, blank=True)
    strengths = models.JSONField(help_text="By metric and then by standing id, the strength of its lead.")

    def __str__(self) -> str:
        return f"Removed slice {self.pk}"
