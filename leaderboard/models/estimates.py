"""A standing's scores by case and its totals by slice, stored so that no page has to read verdicts or resample."""

from typing import TypedDict

from django.db import models

#: The keys of the metrics that are not dimensions of a protocol.
_SUMMARY_METRICS = ("overall", "strict", "accuracy")
#: Totals are rounded to this many decimals before they are ranked, so that a float's last bits break no tie.
RANKED_DECIMALS = 10


class Totals(TypedDict):
    """The totals of some cases, in the shape that the API gives them."""

    overall: float
    #: None for a standing that was never resampled.
    strict: float | None
    dimensions: dict[str, float]
    accuracy: float | None
    cases: int
    judged: int


class Breakdown(models.Model):
    """The status and the scores of each case of a standing, in their version's order."""

    standing = models.OneToOneField("Standing", models.CASCADE, primary_key=True, related_name="breakdown")
    marks = models.TextField(help_text="A letter a case: ok, copy of its source, missing or unreadable.")
    scores = models.BinaryField(help_text="Little-endian float64, cases by dimensions. NaN where one does not apply.")
    estimates_due = models.BooleanField(default=False, help_text="Its intervals must be computed again.")

    def __str__(self) -> str:
        return f"Breakdown {self.pk}"


class Slice(models.Model):
    """A standing's totals and intervals on one subset and one category. An empty subset or category means all.

    `figures` holds the counts `cases`, `judged` and `unchanged`, and under `metrics` a list for each metric:
    its value, the margin of its interval, and the degrees of freedom behind that margin.

    A standing without a `Breakdown` was never resampled. Its slices have no margins, strict score or deviations.
    """

    standing = models.ForeignKey("Standing", models.CASCADE, related_name="slices")
    subset = models.CharField(max_length=50, blank=True)
    category = models.CharField(max_length=100, blank=True)
    figures = models.JSONField(help_text="Counts of cases, and each metric's value, margin and degrees of freedom.")
    deviations = models.BinaryField(help_text="Little-endian float16, metrics by resamples.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["standing", "subset", "category"], name="slice_unique")]

    def __str__(self) -> str:
        return f"Slice {self.pk}"

    @property
    def overall(self) -> float:
        """The overall score, as a board ranks it."""
        return round(self.totals["overall"], RANKED_DECIMALS)

    @property
    def totals(self) -> Totals:
        """The unrounded totals, without their intervals."""
        values = {key: value for key, (value, _margin, _freedom) in self.figures["metrics"].items()}
        return {
            "overall": values["overall"],
            "strict": values.get("strict"),
            "dimensions": {key: value for key, value in values.items() if key not in _SUMMARY_METRICS},
            "accuracy": values.get("accuracy"),
            "cases": self.figures["cases"],
            "judged": self.figures["judged"],
        }
