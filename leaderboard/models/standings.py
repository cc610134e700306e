"""A standing: an entry's result at one time, stored so that no page has to read verdicts or resample."""

from typing import Any, TypedDict

from django.db import models
from django.utils.functional import cached_property

from editrank.protocols.arithmetic import only_dimensions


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
    def totals(self) -> Totals:
        """The unrounded totals, without their intervals."""
        values = {key: value for key, (value, _margin, _freedom) in self.figures["metrics"].items()}
        return {
            "overall": values["overall"],
            "strict": values.get("strict"),
            "dimensions": only_dimensions(values),
            "accuracy": values.get("accuracy"),
            "cases": self.figures["cases"],
            "judged": self.figures["judged"],
        }


class FirstOpinion(models.Model):
    """For a slice of a second judge's standing, the first judge's totals on the same cases and resamples."""

    slice = models.OneToOneField(Slice, models.CASCADE, primary_key=True, related_name="first_opinion")
    figures = models.JSONField(help_text="As in a slice.")
    deviations = models.BinaryField(help_text="As in a slice.")

    def __str__(self) -> str:
        return f"First opinion {self.pk}"


def prefetch_totals(path: str = "slices") -> "models.Prefetch[Any]":
    """Load the totals of many standings in one query. `path` leads from the queried model to the slices."""
    whole_slices = Slice.objects.filter(subset="", category="").defer("deviations")
    return models.Prefetch(path, whole_slices, to_attr="_whole_slices")


class StandingManager(models.Manager["Standing"]):
    def get_queryset(self) -> models.QuerySet["Standing"]:
        return super().get_queryset().prefetch_related(prefetch_totals())


class Standing(models.Model):
    """An entry's totals at one time. Rows are only ever added.

    The totals that rank are stored in the standing's slices alone, and the properties here read them from there.
    Its own fields hold the totals by the benchmark authors' rule, which never rank.
    """

    entry = models.ForeignKey("Entry", models.CASCADE, related_name="standings")
    authors_overall = models.FloatField(
        null=True, blank=True, help_text="With cases that lack an output left out. It never ranks."
    )
    authors_dimensions = models.JSONField(default=dict, blank=True)
    authors_subsets = models.JSONField(default=dict, blank=True, help_text="Those two fields again, for each subset.")
    created_at = models.DateTimeField(auto_now_add=True)
    taken_back_at = models.DateTimeField(null=True, blank=True, help_text="When outputs behind it were taken back.")
    follows = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="+", help_text="If a second judge gave it: the first judge's."
    )

    objects = StandingManager()

    def __str__(self) -> str:
        return f"{self.overall:.3f}"

    @property
    def overall(self) -> float:
        return self._totals["overall"]

    @property
    def strict(self) -> float | None:
        return self._totals["strict"]

    @property
    def dimensions(self) -> dict[str, float]:
        return self._totals["dimensions"]

    @property
    def accuracy(self) -> float | None:
        return self._totals["accuracy"]

    @property
    def cases(self) -> int:
        return self._totals["cases"]

    @property
    def judged(self) -> int:
        """How many cases had a usable output. The rest got the lowest score."""
        return self._totals["judged"]

    @property
    def categories(self) -> dict[str, Totals]:
        """The totals of each category, by its key."""
        return self._category_totals(subset="")

    @property
    def subsets(self) -> dict[str, dict[str, Any]]:
        """For each subset alone: its totals, its categories, and its totals by the authors' rule."""
        subsets = {}
        for piece in self._all_slices:
            if piece.subset and not piece.category:
                subsets[piece.subset] = {
                    **piece.totals,
                    "categories": self._category_totals(piece.subset),
                    **self.authors_subsets.get(piece.subset, {}),
                }
        return subsets

    def _category_totals(self, subset: str) -> dict[str, Totals]:
        return {piece.category: piece.totals for piece in self._all_slices if piece.subset == subset and piece.category}

    @property
    def _totals(self) -> Totals:
        return self._whole_slices[0].totals

    @cached_property
    def _whole_slices(self) -> list[Slice]:
        """The one slice of all cases. It is a list because `prefetch_totals` fills it with one."""
        return [piece for piece in self._all_slices if not piece.subset and not piece.category]

    @cached_property
    def _all_slices(self) -> list[Slice]:
        return list(self.slices.defer("deviations").order_by("pk"))
