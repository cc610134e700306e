"""What curators work on: imports of cases, trials of rubrics, and visitors' reports about cases."""

from django.db import models

from benchmarks.models import Benchmark, Case, Version
from benchmarks.storage import IMPORTS
from judging.models import Run
from leaderboard.models.accounts import User
from leaderboard.models.boards import Entry
from leaderboard.models.uploads import BackgroundWork


class CaseImport(BackgroundWork):
    """A known benchmark that is being downloaded, or a zip of cases on its way into a draft."""

    class State(models.TextChoices):
        READING = "reading"
        READY = "ready", "Waiting for a look at its preview"
        DONE = "done"
        FAILED = "failed"

    source = models.CharField(max_length=255, help_text="A known name, or the zip's.")
    benchmark = models.ForeignKey(Benchmark, models.CASCADE, null=True, blank=True, help_text="That a zip adds to.")
    owner = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.READING, db_index=True)
    stage = models.CharField(max_length=200, blank=True)
    message = models.TextField(blank=True)
    cases = models.JSONField(default=list, blank=True, help_text="A zip's cases, until they are in the draft.")
    about = models.JSONField(
        default=dict, blank=True, help_text="What the zip says of the benchmark, such as its licence."
    )
    columns = models.JSONField(default=dict, blank=True, help_text="For each of our columns, the table's own.")
    split = models.CharField(max_length=100, blank=True, help_text="Which split of the table is read.")
    encoding = models.CharField(max_length=40, blank=True, help_text="That of the table, if it is not UTF-8.")
    proposal = models.JSONField(default=dict, blank=True, help_text="How cases are proposed, for a zip of pictures.")
    protocol_definition = models.TextField(blank=True, editable=False, help_text="That of the zip's file, as JSON.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "import"

    def __str__(self) -> str:
        return self.source

    @property
    def archive_name(self) -> str:
        """The name of the uploaded zip in the file storage."""
        return f"{IMPORTS}/{self.pk}.zip"


class RubricTrial(models.Model):
    """A run on a few of a draft's cases. No board has it."""

    version = models.OneToOneField(Version, models.CASCADE, related_name="+")
    run = models.OneToOneField(Run, models.CASCADE, related_name="trial")

    def __str__(self) -> str:
        return f"Trial of {self.version}"


class CaseReport(models.Model):
    """A visitor's report that something is wrong with a case. Only curators read it."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="reports")
    entry = models.ForeignKey(Entry, models.SET_NULL, null=True, blank=True, related_name="+", help_text="Whose score.")
    reporter = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    text = models.TextField("What is wrong?", max_length=1000)
    created_at = models.DateTimeField(auto_now_add=True)
    closed_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Report {self.pk}"
