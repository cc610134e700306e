from django.db import models
from django.db.models import Q

from benchmarks.models import Asset, Case, Version
from leaderboard.models.accounts import User, Viewer
from leaderboard.models.uploads import Upload


class Editor(models.Model):
    """An editing model. Only its owners can submit under its name."""

    name = models.CharField(max_length=100)
    key = models.CharField(max_length=200, unique=True, help_text="The name without case or separators.")
    owners = models.ManyToManyField(User, blank=True, related_name="editors")
    is_example = models.BooleanField(default=False, help_text="Made by the site to show how a board looks.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def published(self) -> "SubmissionQuerySet":
        return self.filter(published_at__isnull=False)

    def managed_by(self, viewer: Viewer) -> "SubmissionQuerySet":
        if not viewer.is_authenticated:
            return self.none()
        if viewer.has_perm("leaderboard.change_submission"):
            return self.all()
        return self.filter(editor__in=viewer.editors.all())

    def visible_to(self, viewer: Viewer) -> "SubmissionQuerySet":
        """The one rule for pages and media alike."""
        return self.published() | self.managed_by(viewer)


class Submission(models.Model):
    """One model's output files for a benchmark. It knows no judge; its entries do.

    `version` is the one that it was made for. It gains outputs for the cases of each later one.
    """

    editor = models.ForeignKey(Editor, models.PROTECT, related_name="submissions")
    version = models.ForeignKey(Version, models.PROTECT, related_name="submissions")
    language = models.CharField(max_length=8)
    uploader = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="submissions")
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, blank=True, related_name="submissions")
    created_at = models.DateTimeField(auto_now_add=True)
    published_at = models.DateTimeField(
        null=True, blank=True, help_text="Without it, only the owners and admins see the submission."
    )

    objects = SubmissionQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.editor} #{self.pk}"


class Output(models.Model):
    """The file given for one slot of a case: a stored picture, or the reason why it was no use."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="outputs")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    slot = models.CharField(max_length=20, blank=True)
    path = models.TextField()
    asset = models.ForeignKey(Asset, models.PROTECT, null=True, blank=True, related_name="+")
    problem = models.TextField(blank=True)
    warning = models.TextField(blank=True)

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
