"""What a board keeps of a deleted entry, so that past tables keep their ranks. It has no name, output or score."""

from django.db import models

from leaderboard.models.boards import Board


class RemovedEntry(models.Model):
    """A stretch of time in which a board ranked an entry that has been deleted since."""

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
