"""Boards, the entries on them, and what past tables need of entries that have been changed or deleted."""

from collections import Counter
from functools import cached_property
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from benchmarks.models import Case, Version
from editrank.protocols.arithmetic import metric_in_a_sentence, metric_scale
from editrank.protocols.base import Protocol, Scale
from judging.models import Judge, Run
from leaderboard.models.accounts import Viewer
from leaderboard.models.standings import Standing, prefetch_totals
from leaderboard.models.submissions import Submission


class FirstBoardManager(models.Manager["Board"]):
    def get_queryset(self) -> models.QuerySet["Board"]:
        return super().get_queryset().filter(first_board=None)


class SecondOpinionManager(models.Manager["Board"]):
    def get_queryset(self) -> models.QuerySet["Board"]:
        return super().get_queryset().filter(state=Board.State.SECOND)


class Board(models.Model):
    """One frozen version, in one language, under one judge fingerprint. Only its own entries are compared.

    A board with a `first_board` is that board's second opinion, and has no pages. `objects` and `version.boards`
    leave such boards out. `second_opinions` has those that are in force, and `with_second` has every board.
    """

    class State(models.TextChoices):
        FILLING = "filling", "Being scored, to replace the live board"
        LIVE = "live"
        RETIRED = "retired"
        SECOND = "second", "The second opinion of a live board"

    class Headline(models.TextChoices):
        """The score that a board's pages rank by until the visitor chooses another."""

        OVERALL = "overall", "Overall score"
        STRICT = "strict", "Strict score"
        ACCURACY = "accuracy", "Accuracy"

    version = models.ForeignKey(Version, models.PROTECT, related_name="boards")
    language = models.CharField(max_length=8)
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="boards")
    state = models.CharField(max_length=10, choices=State)
    headline = models.CharField("headline score", max_length=10, choices=Headline, default=Headline.OVERALL)
    put_in_front = models.BooleanField(default=False, help_text="By an admin, before it ranked enough models.")
    created_at = models.DateTimeField(auto_now_add=True)
    changed_at = models.DateTimeField(default=timezone.now, help_text="Whatever was cached of it before is stale.")

    had_second_judge = models.BooleanField(default=False, editable=False, help_text="Now or at any earlier time.")
    first_board = models.ForeignKey("self", models.CASCADE, null=True, editable=False, related_name="+")
    sample = models.JSONField(default=list, editable=False, help_text="The ids of its cases, unless it has all.")
    ended_at = models.DateTimeField(null=True, editable=False, help_text="When it ceased to be the second opinion.")
    revealed_placings = models.JSONField(
        default=dict, editable=False, help_text="Of final results: by view and standing id, both places and the mark."
    )

    objects = FirstBoardManager()
    second_opinions = SecondOpinionManager()
    with_second = models.Manager()  # noqa: DJ012 (the first manager is the default one)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version", "language", "judge"], condition=Q(first_board=None), name="board_unique"
            ),
            models.UniqueConstraint(
                fields=["version", "language", "state"],
                condition=~Q(state="retired"),
                name="one_board_a_state",
            ),
        ]

    def __str__(self) -> str:
        return f"Board {self.pk}: {self.version} ({self.language}), judged by {self.judge.name}"

    def get_absolute_url(self) -> str:
        return reverse("board", args=[self.pk])

    @property
    def protocol(self) -> Protocol:
        """The version's protocol, with an admin's own wording where the board's judge has any."""
        return self.version.protocol.with_prompts(self.judge.prompts)

    @property
    def headline_name(self) -> str:
        """Its headline as it stands in a sentence, such as "overall score"."""
        return metric_in_a_sentence(self.version.protocol, self.headline)

    @property
    def headline_scale(self) -> Scale:
        return metric_scale(self.version.protocol, self.headline)

    @property
    def sample_size(self) -> int | None:
        """None if it scores all cases."""
        return len(self.sample) or None

    def cases(self) -> list[Case]:
        """The cases that it scores, in their version's order."""
        cases = self.version.cases_in(self.language)
        sample = set(self.sample)
        return [case for case in cases if not sample or case.pk in sample]

    def siblings(self) -> "models.QuerySet[Board]":
        """The boards of the same version and language under any judge, this one included."""
        return Board.objects.filter(version=self.version_id, language=self.language)


class EntryQuerySet(models.QuerySet["Entry"]):
    def visible_to(self, viewer: Viewer) -> "EntryQuerySet":
        return self.filter(submission__in=Submission.objects.visible_to(viewer))

    def published(self) -> "EntryQuerySet":
        return self.filter(submission__in=Submission.objects.published())

    def for_display(self) -> "EntryQuerySet":
        """Load what a list of entries shows, so that it takes no query for each entry."""
        related = ("submission__editor", "board__version__benchmark", "board__judge", "run", "standing")
        return self.select_related(*related).prefetch_related(prefetch_totals("standing__slices"))


class FirstEntryManager(models.Manager["Entry"]):
    def get_queryset(self) -> models.QuerySet["Entry"]:
        return super().get_queryset().filter(follows=None)


class Entry(models.Model):
    """A submission on a board. It gets a standing, and so a rank, once it owes no output and is fully judged.

    An entry of a second opinion `follows` a standing on the first board, whose outputs its run judges. `objects` and
    related managers such as `submission.entries` leave those entries out. Only `with_second` has them.
    """

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="entries")
    board = models.ForeignKey(Board, models.PROTECT, related_name="entries")
    run = models.OneToOneField(Run, models.PROTECT, related_name="entry")
    standing = models.OneToOneField(Standing, models.SET_NULL, null=True, blank=True, related_name="+")
    owed = models.PositiveIntegerField(default=0, help_text="Cases that are newer than its outputs, and lack one.")
    mail_due = models.BooleanField(default=False, db_index=True, help_text="Its uploader hears when the judging ends.")
    created_at = models.DateTimeField(auto_now_add=True)
    follows = models.ForeignKey(Standing, models.CASCADE, null=True, editable=False, related_name="+")

    objects = FirstEntryManager.from_queryset(EntryQuerySet)()
    with_second = models.Manager()  # noqa: DJ012 (the first manager is the default one)

    class Meta:
        verbose_name_plural = "entries"
        constraints = [models.UniqueConstraint(fields=["submission", "board"], name="entry_unique")]

    def __str__(self) -> str:
        return f"Entry {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("entry", args=[self.pk])

    @property
    def headline_score(self) -> float | None:
        """The score that its board ranks by."""
        if self.standing is None:
            return None
        score: float | None = getattr(self.standing, self.board.headline)
        return score

    @cached_property
    def hidden_missing(self) -> int:
        """How many hidden cases lack a usable output. The entry's scores leave those cases out, and so do not tell."""
        hidden_cases = self.board.version.cases_to_answer(self.board.language).filter(hidden=True)
        usable = self.submission.outputs.filter(case__in=hidden_cases, asset__isnull=False)
        output_counts = Counter(usable.values_list("case", flat=True))
        return sum(output_counts[case.pk] < len(case.slots) for case in hidden_cases)

    @property
    def state(self) -> str:
        """One of judging, done, failed and cancelled, or incomplete if the run is done but outputs are owed."""
        if self.run.state == Run.State.OPEN:
            return "judging"
        if self.run.state == Run.State.DONE:
            return "incomplete" if self.owed else "done"
        return self.run.state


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


def mark_boards_changed(**which: Any) -> None:
    """Expire what is cached of the boards that match these field lookups. With no lookups, that is every board.

    The cache keys of a board's tables and pages include its `changed_at`.
    """
    Board.objects.filter(**which).update(changed_at=timezone.now())
