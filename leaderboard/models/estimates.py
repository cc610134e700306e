"""What is stored beside a standing, so that no page has to read verdicts or resample."""

from django.db import models

from leaderboard.models.boards import Standing


class Breakdown(models.Model):
    """A standing's cases, in their version's order."""

    standing = models.OneToOneField(Standing, models.CASCADE, primary_key=True, related_name="breakdown")
    marks = models.TextField(help_text="A letter a case: ok, copy of its source, missing or unreadable.")
    scores = models.BinaryField(help_text="Little-endian float64, cases by dimensions. NaN where one does not apply.")

    def __str__(self) -> str:
        return f"Breakdown {self.pk}"


class Slice(models.Model):
    """A standing on some of its cases. Empty means all."""

    standing = models.ForeignKey(Standing, models.CASCADE, related_name="slices")
    subset = models.CharField(max_length=50, blank=True)
    category = models.CharField(max_length=100, blank=True)
    overall = models.FloatField()
    figures = models.JSONField(help_text="Counts of cases, and each metric's value, margin and degrees of freedom.")
    deviations = models.BinaryField(help_text="Little-endian float16, metrics by resamples.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["standing", "subset", "category"], name="slice_unique")]

    def __str__(self) -> str:
        return f"Slice {self.pk}"
