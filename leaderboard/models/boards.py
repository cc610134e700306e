from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from benchmarks.models import Version
from judging.models import Judge, Run
from leaderboard.models.accounts import Viewer
from leaderboard.models.submissions import Submission


class Board(models.Model):
    """One frozen version, in one language, under one judge fingerprint. Only its own entries are compared."""

    class State(models.TextChoices):
        FILLING = "filling", "Filling, to replace the live board"
        LIVE = "live"
        RETIRED = "retired"

    version = models.ForeignKey(Version, models.PROTECT, related_name="boards")
    language = models.CharField(max_length=8)
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="boards")
    state = models.CharField(max_length=10, choices=State)
    put_in_front = models.BooleanField(default=False, help_text="By an admin, before it ranked enough models.")
    created_at = models.DateTimeField(auto_now_add=True)
    changed_at = models.DateTimeField(default=timezone.now, help_text="Whatever was cached of it before is stale.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "language", "judge"], name="board_unique"),
            models.UniqueConstraint(
                fields=["version", "language", "state"],
                condition=~Q(state="retired"),
                name="one_board_a_state",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.version} ({self.language}), {self.judge}"

    def get_absolute_url(self) -> str:
        return reverse("board", args=[self.pk])

    def siblings(self) -> "models.QuerySet[Board]":
        """The boards of the same cases, this one included."""
        return Board.objects.filter(version=self.version_id, language=self.language)


class EntryQuerySet(models.QuerySet["Entry"]):
    def visible_to(self, viewer: Viewer) -> "EntryQuerySet":
        return self.filter(submission__in=Submission.objects.visible_to(viewer))

    def published(self) -> "EntryQuerySet":
        return self.filter(submission__in=Submission.objects.published())

    def for_display(self) -> "EntryQuerySet":
        return self.select_related("submission__editor", "board__version__benchmark", "board__judge", "run", "standing")


class Entry(models.Model):
    """A submission on a board. It has no standing, and so no rank, while it owes an output or a verdict is out."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="entries")
    board = models.ForeignKey(Board, models.PROTECT, related_name="entries")
    run = models.OneToOneField(Run, models.PROTECT, related_name="entry")
    standing = models.OneToOneField("Standing", models.SET_NULL, null=True, blank=True, related_name="+")
    owed = models.PositiveIntegerField(default=0, help_text="Cases that are newer than its outputs, and lack one.")
    mail_due = models.BooleanField(default=False, db_index=True, help_text="Its uploader hears when the judging ends.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = EntryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "entries"
        constraints = [models.UniqueConstraint(fields=["submission", "board"], name="entry_unique")]

    def __str__(self) -> str:
        return f"Entry {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("entry", args=[self.pk])

    @property
    def state(self) -> str:
        if self.run.state == Run.State.DONE:
            return "incomplete" if self.owed else "done"
        return "judging" if self.run.state == Run.State.OPEN else self.run.state


class Standing(models.Model):
    """An entry's totals at one time. Rows are only ever added."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="standings")
    overall = models.FloatField()
    dimensions = models.JSONField()
    cases = models.PositiveIntegerField()
    judged = models.PositiveIntegerField(help_text="Cases that had a usable output. The rest got the floor.")
    categories = models.JSONField(help_text="The same figures for each category.")
    authors_overall = models.FloatField(
        null=True, blank=True, help_text="With cases that lack an output left out. It never ranks."
    )
    authors_dimensions = models.JSONField(default=dict, blank=True)
    accuracy = models.FloatField(null=True, blank=True)
    subsets = models.JSONField(default=dict, blank=True, help_text="All of these fields again, for each subset alone.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.overall:.3f}"
