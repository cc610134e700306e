"""Voters, their votes, and what has been counted of them."""

import secrets

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from benchmarks.models import Case, Version
from leaderboard.models import Board, Submission, User


def new_key() -> str:
    return secrets.token_urlsafe(16)


class Voter(models.Model):
    """One browser's session, or an account. An account can have several, from before it signed in."""

    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    checks = models.PositiveIntegerField(default=0, help_text="Pairs with an output that was broken on purpose.")
    failed_checks = models.PositiveIntegerField(default=0)
    voided = models.BooleanField(default=False, help_text="By an admin. None of their votes count.")
    favours = models.TextField(blank=True, help_text="Models that they pick far more often than others do.")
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
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.pk])


class Vote(models.Model):
    """What one voter was shown, and their answer once they have given it. It belongs to a poll or to a study."""

    class Answer(models.TextChoices):
        FIRST = "first"
        SECOND = "second"
        GOOD = "good", "Both good"
        BAD = "bad", "Both bad"

    key = models.CharField(max_length=50, unique=True, default=new_key, help_text="All that the browser knows it by.")
    voter = models.ForeignKey(Voter, models.CASCADE, related_name="votes")
    poll = models.ForeignKey(Poll, models.CASCADE, null=True, blank=True, related_name="votes")
    study = models.ForeignKey(Study, models.CASCADE, null=True, blank=True, related_name="votes")
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    first = models.ForeignKey(Submission, models.CASCADE, related_name="+", help_text="The one with the lower id.")
    second = models.ForeignKey(
        Submission, models.CASCADE, related_name="+", help_text="In a rating, it is the first again."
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
