"""Voters, their votes, and what has been counted of them."""

import secrets
from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from benchmarks.models import Case, Version
from leaderboard.models import Board, Submission, User

#: A study's link works for this long after it was made or renewed.
LINK_DAYS = 30


def new_key() -> str:
    return secrets.token_urlsafe(16)


def link_expiry() -> datetime:
    return timezone.now() + timedelta(days=LINK_DAYS)


class Voter(models.Model):
    """One browser's session, or an account. An account can have several, from before it signed in."""

    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    checks = models.PositiveIntegerField(default=0, help_text="Pairs with an output that was broken on purpose.")
    failed_checks = models.PositiveIntegerField(default=0)
    voided = models.BooleanField(default=False, help_text="By an admin. None of their votes count.")
    favours = models.TextField(blank=True, help_text="Models that they pick far more often than others do.")
    last_answered = models.CharField(max_length=50, blank=True, help_text="The key of the vote that they can undo.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Voter {self.pk}"


class Poll(models.Model):
    """The public votes on one version in one language. They do not depend on a judge, so its boards share them."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="+")
    language = models.CharField(max_length=8)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "language"], name="poll_unique")]

    def __str__(self) -> str:
        return f"Votes on {self.version} ({self.language})"


class Study(models.Model):
    """A fixed set of comparisons or ratings for invited raters. Its answers never count on a board."""

    class Kind(models.TextChoices):
        COMPARE = "compare", "Compare two outputs"
        RATE = "rate", "Rate each output from 1 to 5"

    board = models.ForeignKey(Board, models.CASCADE, related_name="+")
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100)
    kind = models.CharField("task", max_length=10, choices=Kind, default=Kind.COMPARE)
    question = models.CharField(max_length=200, blank=True, help_text="Optional, such as: Which looks more natural?")
    submissions = models.ManyToManyField(Submission, related_name="+")
    cases = models.ManyToManyField(Case, related_name="+")
    key = models.CharField(max_length=50, unique=True, default=new_key, help_text="The secret part of its link.")
    is_open = models.BooleanField(default=True)
    expires_at = models.DateTimeField("link expires at", default=link_expiry)
    created_at = models.DateTimeField(auto_now_add=True)
    changed_at = models.DateTimeField(default=timezone.now, help_text="When its answers or its raters last changed.")

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.pk])

    @property
    def link_works(self) -> bool:
        return self.is_open and timezone.now() < self.expires_at


class Rater(models.Model):
    """One person in one study. Nothing that they or their browser do elsewhere changes whether they count."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="raters")
    voter = models.ForeignKey(Voter, models.CASCADE, related_name="+")
    user = models.ForeignKey(
        User, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The account that they started with."
    )
    seed = models.CharField(max_length=80, default=new_key, help_text="It sets the order of their items.")
    has_finished = models.BooleanField(default=False)
    is_counted = models.BooleanField(
        null=True, blank=True, help_text="Unless someone has decided, they count once they have finished."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "voter"], name="rater_unique")]

    def __str__(self) -> str:
        return f"Rater {self.pk}"

    @property
    def counts(self) -> bool:
        return self.has_finished if self.is_counted is None else self.is_counted


class Vote(models.Model):
    """What one voter was shown, and their answer once they have given it. It belongs to a poll or to a study."""

    class Answer(models.TextChoices):
        FIRST = "first"
        SECOND = "second"
        GOOD = "good", "Both good"
        BAD = "bad", "Both bad"
        SKIPPED = "skipped", "A picture did not load"
        UNDONE = "undone", "Taken back after the names were shown"

    key = models.CharField(max_length=50, unique=True, default=new_key, help_text="All that the browser knows it by.")
    voter = models.ForeignKey(Voter, models.CASCADE, related_name="votes")
    poll = models.ForeignKey(Poll, models.CASCADE, null=True, blank=True, related_name="votes")
    study = models.ForeignKey(Study, models.CASCADE, null=True, blank=True, related_name="votes")
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    # A study's answers outlive a deleted submission, and keep its id. `receivers.py` deletes the other votes on it.
    first = models.ForeignKey(
        Submission, models.DO_NOTHING, db_constraint=False, related_name="+", help_text="The one with the lower id."
    )
    second = models.ForeignKey(
        Submission, models.DO_NOTHING, db_constraint=False, related_name="+", help_text="In a rating, the first again."
    )
    first_is_left = models.BooleanField(default=True)
    is_check = models.BooleanField(default=False, help_text="The second output is shown broken.")
    is_own = models.BooleanField(default=False, help_text="The voter owns one of the models.")
    case_weight = models.FloatField(default=1, help_text="The case's even chance over the chance that it had.")
    pair_weight = models.FloatField(default=1, help_text="The same for the pair of models.")
    answer = models.CharField(max_length=10, blank=True, help_text="An `Answer`, or a rating from 1 to 5.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["voter", "case", "first", "second"],
                condition=Q(study=None, is_check=False),
                name="one_vote_a_pair",
            ),
            models.UniqueConstraint(fields=["voter", "study", "case", "first", "second"], name="one_answer_an_item"),
        ]
        indexes = [models.Index(fields=["poll", "-id"], name="latest_votes")]

    def __str__(self) -> str:
        return f"Vote {self.pk}"

    @property
    def is_rating(self) -> bool:
        return self.first_id == self.second_id


#: What each answer is worth to the first output.
RESULTS: dict[str, float] = {Vote.Answer.FIRST: 1, Vote.Answer.SECOND: 0, Vote.Answer.GOOD: 0.5, Vote.Answer.BAD: 0.5}
#: These say nothing about the outputs.
NO_OPINION = ("", Vote.Answer.SKIPPED, Vote.Answer.UNDONE)


class Tally(models.Model):
    """A board's votes as they were last counted. Pages read this, and never the votes."""

    board = models.OneToOneField(Board, models.CASCADE, related_name="+")
    ratings = models.JSONField(default=dict, help_text="Over all cases, by submission id. Pairs are drawn by these.")
    details = models.JSONField(default=dict, help_text="Each category's ratings, the agreement, and the disputes.")
    counted_at = models.DateTimeField(help_text="When the count started.")
    due_at = models.DateTimeField(help_text="It is not counted again before.")

    class Meta:
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return f"The votes of board {self.board_id}"
