"""Editing models, their submissions and the outputs in those, and the record of what happened to them."""

from decimal import Decimal

from django.contrib.auth.models import AnonymousUser
from django.core.validators import MaxValueValidator, MinValueValidator, URLValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from benchmarks.models import CURATE, Asset, Benchmark, Case, Version
from editrank.client.details import MAX_TRIES
from leaderboard.models.accounts import User, Viewer
from leaderboard.models.challenges import Team
from leaderboard.models.uploads import Upload

#: The permission of the admins who look after entries.
MODERATE = "leaderboard.change_submission"
#: The key of the baseline, the model that changes nothing. No user can take it, since no name's key has a space.
BASELINE_KEY = "unchanged source"
#: How pages name the one who took a decision about an entry.
AN_ADMIN = "an admin"
THE_ORGANISER = "the organiser"
_WEB_ADDRESS = URLValidator(["http", "https"], message="Give an address that starts with https:// or http://.")


class Paradigm(models.TextChoices):
    """The kinds of editing model."""

    DIFFUSION = "diffusion", "Diffusion or flow"
    AUTOREGRESSIVE = "autoregressive"
    HYBRID = "hybrid", "Language model with diffusion"
    TRAINING_FREE = "training-free", "Training-free"
    PIPELINE = "pipeline", "Pipeline or agent"
    OTHER = "other", "Other or undisclosed"


class OverlapMark(models.TextChoices):
    """How most of a submission's outputs match those of earlier entries. The labels are the tags on a board."""

    SAME = "same", "same outputs as an earlier entry"
    MIXED = "mixed", "outputs match earlier entries"


class Editor(models.Model):
    """An editing model. Only its owners can submit under its name.

    A model that an organiser ran exists on that benchmark alone. Two organisers who run Bagel have a row each, so
    nothing that one of them decides reaches the other's.
    """

    name = models.CharField(max_length=100)
    key = models.CharField(max_length=200, db_index=True, help_text="The name without case or separators.")
    benchmark = models.ForeignKey(
        Benchmark, models.CASCADE, null=True, blank=True, related_name="editors", help_text="If its organiser ran it."
    )
    owners = models.ManyToManyField(User, blank=True, related_name="editors")
    is_example = models.BooleanField(default=False, help_text="Made by the site to show how a board looks.")
    was_public = models.BooleanField(default=False, help_text="Then its name is never given to anyone else.")
    unclaimed = models.BooleanField(default=False, help_text="An organiser ran it, and its authors can claim it.")
    renamed_to = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="former_names",
        help_text="While it is only a former name of that model, it has that model's owners.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "model"
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=Q(benchmark=None), name="name_unique_on_the_site"),
            models.UniqueConstraint(fields=["benchmark", "key"], name="name_unique_on_a_benchmark"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("model", args=[self.pk])

    @property
    def is_baseline(self) -> bool:
        return self.key == BASELINE_KEY


class Claim(models.Model):
    """A user's request to own a model that an organiser ran. It is deleted once it is decided."""

    editor = models.ForeignKey(Editor, models.CASCADE, related_name="claims", verbose_name="model")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    evidence = models.TextField(max_length=1000)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["editor", "user"], name="claim_unique")]

    def __str__(self) -> str:
        return f"{self.user} claims {self.editor}"


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def published(self) -> "SubmissionQuerySet":
        return self.filter(published_at__isnull=False, hidden=False)

    def owned_by(self, user: User | AnonymousUser) -> "SubmissionQuerySet":
        """The submissions of the user's models, and those that they have sent for their team."""
        if not user.is_authenticated:
            return self.none()
        return self.filter(Q(editor__in=user.editors.all()) | Q(uploader=user.pk, team__isnull=False))

    def managed_by(self, user: User | AnonymousUser) -> "SubmissionQuerySet":
        """The user's own submissions, their teams' and those that they oversee, or all of them for a moderator."""
        if user.has_perm(MODERATE):
            return self.all()
        if not user.is_authenticated:
            return self.none()
        of_teams = self.filter(team__in=Team.objects.filter(members__user=user.pk))
        return self.owned_by(user) | of_teams | self.overseen_by(user)

    def overseen_by(self, user: User | AnonymousUser) -> "SubmissionQuerySet":
        """An organiser oversees their benchmark's published entries and its teams', but no other private one.

        An entry that they have hidden stays theirs to show again, even after its owner withdraws it.
        """
        if not user.is_authenticated:
            return self.none()
        own_benchmarks = self.filter(version__benchmark__in=Benchmark.objects.organised_by(user))
        hidden_by_them = Submission.objects.filter(hidden=True, events__kind="hide", events__by_organiser=True)
        return own_benchmarks.filter(Q(published_at__isnull=False) | Q(team__isnull=False) | Q(pk__in=hidden_by_them))

    def visible_to(self, viewer: Viewer) -> "SubmissionQuerySet":
        """The submissions that a viewer may see. Pages, the API, exports and media all use this one rule."""
        shared = self.filter(review_key__in=viewer.review_keys, hidden=False)
        allowed = self.published() | self.managed_by(viewer.user) | shared

        if viewer.user.has_perm(CURATE):
            return allowed
        return allowed.filter(version__benchmark__in=Benchmark.objects.visible_to(viewer.user))


class Submission(models.Model):
    """One model's output files for a benchmark. It knows no judge; its entries do.

    `version` is the one that it was made for. It gains outputs for the cases of each later one.
    """

    editor = models.ForeignKey(Editor, models.PROTECT, related_name="submissions", verbose_name="model")
    version = models.ForeignKey(Version, models.PROTECT, related_name="submissions")
    language = models.CharField(max_length=8)
    uploader = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="submissions")
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, blank=True, related_name="submissions")
    folder = models.TextField(blank=True, help_text="The model's name in that upload's paths.")
    created_at = models.DateTimeField(auto_now_add=True)
    published_at = models.DateTimeField(null=True, blank=True, help_text="Without it, the submission is private.")
    cancelled = models.BooleanField(default=False, help_text="Its owner has stopped the judging.")
    hidden = models.BooleanField(default=False, help_text="By an admin or the organiser.")
    verified = models.BooleanField(default=False, help_text="By an admin or the organiser.")
    review_key = models.CharField(max_length=50, null=True, blank=True, unique=True)
    pictures_expire_at = models.DateTimeField(null=True, blank=True, help_text="Its owners have been told of this day.")
    pictures_deleted = models.BooleanField(default=False, help_text="After the retention period. Its scores stay.")
    attempts_before = models.PositiveIntegerField(
        default=0, help_text="The model's other entries on this benchmark when it was published."
    )
    by_organiser = models.BooleanField(default=False, help_text="The benchmark's organiser ran the model.")
    team = models.ForeignKey(Team, models.SET_NULL, null=True, blank=True, related_name="submissions")
    chosen = models.BooleanField(default=False, help_text="Its team wants it in the final results.")
    copy_of = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="+", help_text="For one in the final results."
    )
    overlap_mark = models.CharField(
        max_length=8, choices=OverlapMark, blank=True, help_text="Most of its outputs match those of earlier entries."
    )

    rewritten = models.BooleanField("Were the instructions rewritten?", null=True, blank=True)
    trained_on = models.BooleanField("Was the model trained or tuned on this benchmark?", null=True, blank=True)
    tries = models.PositiveIntegerField(
        "How many outputs were tried for each case?",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_TRIES)],
        help_text="1 if you kept the first. If it varied, give the most.",
    )
    judge_picked = models.BooleanField(
        "Did a judge choose among them?",
        null=True,
        blank=True,
        help_text="Any model or metric that scores outputs counts as a judge.",
    )
    organisation = models.CharField(max_length=60, blank=True, help_text="The lab or company behind the model.")
    label = models.CharField(
        "Revision or checkpoint",
        max_length=40,
        blank=True,
        help_text="Such as v2 or step 2000. It tells this entry from the model's others.",
    )
    paper_url = models.URLField("Paper", blank=True, max_length=300, validators=[_WEB_ADDRESS])
    code_url = models.URLField("Code", blank=True, max_length=300, validators=[_WEB_ADDRESS])
    weights_url = models.URLField("Open weights", blank=True, max_length=300, validators=[_WEB_ADDRESS])
    size = models.DecimalField(
        "Size in billions of parameters",
        max_digits=8,
        decimal_places=3,
        null=True,
        blank=True,
        validators=[MinValueValidator(Decimal("0.001"))],
    )
    paradigm = models.CharField("Model type", max_length=20, choices=Paradigm, blank=True)
    settings = models.TextField(max_length=2000, blank=True, help_text="Such as steps, guidance, resolution and seed.")
    seconds = models.FloatField("Seconds for an edit", null=True, blank=True, help_text="The median, such as 3.2.")
    cost = models.FloatField(
        "Cost for an edit",
        null=True,
        blank=True,
        help_text="The mean in US dollars, such as 0.04. Give 0 if it is free.",
    )
    hardware = models.CharField(
        "What it ran on", max_length=60, blank=True, help_text="Such as one H100, or a service."
    )

    objects = SubmissionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["team", "language"], condition=Q(chosen=True), name="one_chosen_a_team")
        ]

    def __str__(self) -> str:
        return f"{self.editor} #{self.pk}"

    @property
    def name(self) -> str:
        """The model's name, followed by this submission's label if it has one."""
        return f"{self.editor.name} ({self.label})" if self.label else self.editor.name

    @property
    def has_details_to_show(self) -> bool:
        """Whether its page lists its details before it has ever been published."""
        return bool(self.organisation) or self.seconds is not None or self.cost is not None

    @property
    def visibility(self) -> str:
        """One of hidden, published and private."""
        if self.hidden:
            return "hidden"
        return "published" if self.published_at else "private"

    @property
    def hidden_by(self) -> str:
        """Who has hidden it: "an admin" or "the organiser". It is empty if it is not hidden."""
        return self._last_to_decide("hide") if self.hidden else ""

    @property
    def verified_by(self) -> str:
        return self._last_to_decide("verify") if self.verified else ""

    def filled_slots(self) -> set[tuple[int, str]]:
        """The case's id and the slot of each usable output."""
        return set(self.outputs.exclude(asset=None).values_list("case", "slot"))

    def _last_to_decide(self, kind: str) -> str:
        event = self.events.filter(kind=kind).last()
        return event.decider if event else AN_ADMIN


class Output(models.Model):
    """The file given for one slot of a case: a stored picture, or the reason why it was no use."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="outputs")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    slot = models.CharField(max_length=20, blank=True)
    path = models.TextField()
    asset = models.ForeignKey(Asset, models.PROTECT, null=True, blank=True, related_name="+")
    problem = models.TextField(blank=True)
    warning = models.TextField(blank=True)
    unchanged = models.BooleanField(null=True, blank=True, help_text="It is its source, but for size and compression.")
    added_by = models.ForeignKey(
        Upload, models.SET_NULL, null=True, blank=True, related_name="added_outputs", help_text="If it came later."
    )
    ruled = models.BooleanField(default=False, help_text="An admin has ruled it unreadable.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["submission", "case", "slot"], name="output_unique"),
            models.CheckConstraint(
                condition=Q(asset__isnull=False, problem="") | (Q(asset=None) & ~Q(problem="")),
                name="output_is_picture_or_problem",
            ),
        ]

    def __str__(self) -> str:
        return self.path


class Overlap(models.Model):
    """Which of a submission's outputs match those of entries that were public before it."""

    submission = models.OneToOneField(Submission, models.CASCADE, primary_key=True, related_name="overlap")
    inputs = models.CharField(max_length=64, help_text="A hash of what was compared. A change makes it due again.")
    edited = models.PositiveIntegerField(help_text="How many of its outputs differ enough from their sources to tell.")
    matches = models.JSONField(default=dict, help_text="By each earlier submission's id, the ids of matching outputs.")
    cleared = models.JSONField(default=list, help_text="The ids of matching outputs that a moderator has accepted.")

    def __str__(self) -> str:
        return f"Overlap of submission {self.pk}"


class Attempt(models.Model):
    """One time that a model was sent to the judge. It outlives its submission, for quotas and the count of attempts."""

    submission = models.OneToOneField(Submission, models.SET_NULL, null=True, blank=True, related_name="attempt")
    editor = models.ForeignKey(Editor, models.CASCADE, related_name="attempts")
    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="+")
    language = models.CharField(max_length=8)
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="attempts")
    charged_at = models.DateTimeField(null=True, blank=True, help_text="Empty once it is cancelled.")
    team = models.ForeignKey(Team, models.SET_NULL, null=True, blank=True, related_name="attempts")
    created_at = models.DateTimeField(default=timezone.now, help_text="A team's limits count from this.")

    def __str__(self) -> str:
        return f"Attempt {self.pk}"


class Event(models.Model):
    """A line of a submission's history, which is as public as the submission. Rows are only ever added."""

    class Kind(models.TextChoices):
        PUBLISH = "publish", "Published"
        WITHDRAW = "withdraw", "Withdrawn"
        AMEND = "amend", "Declarations changed"
        TAKE_BACK = "take_back", "Added outputs taken back"
        VERIFY = "verify", "Verified"
        UNVERIFY = "unverify", "No longer verified"
        HIDE = "hide", "Hidden"
        SHOW = "show", "Shown again"
        RETRY = "retry", "Judging retried"
        UNREADABLE = "unreadable", "An output ruled unreadable"
        CLEAR = "clear", "Mark for matching outputs cleared"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=12, choices=Kind)
    reason = models.TextField(blank=True)
    actor = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    by_organiser = models.BooleanField(
        default=False, help_text="For a decision: it was the organiser's, not an admin's."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        kinds = self.Kind
        if self.kind in (kinds.VERIFY, kinds.HIDE, kinds.SHOW, kinds.RETRY, kinds.UNREADABLE, kinds.CLEAR):
            return f"{self.get_kind_display()} by {self.decider}"
        return self.get_kind_display()

    @property
    def decider(self) -> str:
        return THE_ORGANISER if self.by_organiser else AN_ADMIN
