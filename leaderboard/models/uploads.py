"""An uploaded archive, and the pieces in which it is stored."""

import uuid

from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone
from pydantic import TypeAdapter

from benchmarks import storage
from benchmarks.models import Version
from editrank.outputs.report import Report
from leaderboard.models.accounts import User

_REPORT = TypeAdapter(Report)


class BackgroundWork(models.Model):
    """A row that a worker takes under a lease (see `judging.queue.leases`), and on which it reports its progress."""

    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    attempts = models.PositiveSmallIntegerField(default=0)
    available_at = models.DateTimeField(default=timezone.now, help_text="End of the worker's lease.")

    class Meta:
        abstract = True


class UploadManager(models.Manager["Upload"]):
    def get_queryset(self) -> models.QuerySet["Upload"]:
        """A report can be megabytes long, so it is loaded only when it is read."""
        return super().get_queryset().defer("report_json")


class Upload(BackgroundWork):
    """An archive on its way to becoming submissions. It is kept only until it is accepted or refused."""

    class State(models.TextChoices):
        RECEIVING = "receiving"
        CHECKING = "checking"
        CHECKED = "checked", "Waiting for its owner"
        STORING = "storing"
        ACCEPTED = "accepted"
        REFUSED = "refused"
        FAILED = "failed", "Failed on our side"

    #: The states in which the intake worker has something to do.
    BUSY = (State.CHECKING, State.STORING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.PROTECT, related_name="uploads")
    version = models.ForeignKey(Version, models.PROTECT, related_name="uploads")
    language = models.CharField(max_length=8)
    adds_to = models.ForeignKey(
        "Submission",
        models.CASCADE,
        null=True,
        blank=True,
        related_name="additions",
        help_text="The one that it completes.",
    )
    filename = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField(help_text="In bytes.")
    received = models.PositiveBigIntegerField(default=0, help_text="In bytes.")
    resume_key = models.CharField(max_length=400, blank=True, help_text="By which its client finds it again.")
    state = models.CharField(max_length=10, choices=State, default=State.RECEIVING, db_index=True)
    message = models.TextField(blank=True, help_text="Why it was refused, or came back to its owner.")
    report_json = models.JSONField("report", null=True, blank=True)
    summary = models.JSONField(null=True, blank=True, help_text="The report as the API gives it.")
    names = models.JSONField(default=dict, blank=True, help_text="The chosen name of each model to judge.")
    baselines = models.JSONField(
        null=True, blank=True, help_text="Set if it is an organiser's baselines, with the details of each model."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects = UploadManager()

    def __str__(self) -> str:
        return self.filename

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])

    @property
    def is_baselines(self) -> bool:
        return self.baselines is not None

    @property
    def is_organisers(self) -> bool:
        """Whether it publishes baselines or adds to one. It is then outside the quotas and a challenge's dates."""
        return self.is_baselines or (self.adds_to is not None and self.adds_to.by_organiser)

    @property
    def busy(self) -> bool:
        return self.state in self.BUSY

    @property
    def report(self) -> Report:
        """What the check found in the archive. It is empty until the archive has been checked."""
        return _REPORT.validate_python(self.report_json or {})

    @transaction.atomic
    def discard(self) -> bool:
        """Delete it and its archive. Return False if it is accepted or gone. A worker that is reading it stops."""
        locked = Upload.objects.select_for_update().filter(pk=self.pk).exclude(state=self.State.ACCEPTED).first()
        if locked is None:
            return False

        locked.delete_archive()
        locked.delete()
        return True

    def delete_archive(self) -> None:
        """Delete its parts. Their files go only once the current transaction has been committed."""
        names = list(self.parts.values_list("name", flat=True))
        self.parts.all().delete()

        def delete_files() -> None:
            for name in names:
                storage.delete(name)

        transaction.on_commit(delete_files, robust=True)


class UploadPart(models.Model):
    """A stored piece of an upload's archive. Pieces never change, so any storage can hold them."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    offset = models.PositiveBigIntegerField()
    size = models.PositiveBigIntegerField()
    name = models.CharField(max_length=100)

    class Meta:
        ordering = ["offset"]
        constraints = [models.UniqueConstraint(fields=["upload", "offset"], name="part_unique")]

    def __str__(self) -> str:
        return self.name
