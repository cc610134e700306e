"""The tables of judging: judges and their verdicts, the queue of runs and jobs, and the processes that work on it."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from benchmarks.models import Benchmark, Case
from editrank.judges.base import asked_model, full_judge_name
from editrank.protocols import definitions, get_protocol
from editrank.protocols.base import Protocol
from judging.queue import leases, policy


class Judge(models.Model):
    """One exact way of scoring under one protocol, named by its fingerprint.

    Any change that could alter a score gives another fingerprint, and so another row.
    """

    name = models.CharField(max_length=100)
    protocol_key = models.CharField("protocol", max_length=50)
    protocol_definition = models.TextField(blank=True, editable=False, help_text="The protocol as JSON.")
    fingerprint = models.CharField(max_length=64, unique=True)
    description = models.JSONField(help_text="What the fingerprint is the hash of.")
    prompts = models.JSONField(default=dict, blank=True, help_text="An admin's wording, by dimension.")
    served_by = models.CharField(max_length=300, blank=True, help_text="The model that its endpoint first answered as.")
    drifted_at = models.DateTimeField(null=True, blank=True, help_text="When a check stopped it, if it is stopped.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.name} {self.short_fingerprint}"

    @property
    def short_fingerprint(self) -> str:
        return self.fingerprint[:12]

    @property
    def model_name(self) -> str:
        """The model that an endpoint is asked for. It is empty for other judges, whose names say what they are."""
        return asked_model(self.description)

    @property
    def full_name(self) -> str:
        return full_judge_name(self.name, self.fingerprint, self.model_name, reworded=bool(self.prompts))

    @property
    def standard_protocol(self) -> Protocol:
        """The protocol as it was when the judge was stored, even if the registered one has since been edited."""
        if self.protocol_definition:
            return definitions.from_json(self.protocol_definition)
        return get_protocol(self.protocol_key)

    @cached_property
    def protocol(self) -> Protocol:
        """The protocol that the judge scores under, with an admin's own wording where the judge has any."""
        return self.standard_protocol.with_prompts(self.prompts)

    def has_rubric_of(self, protocol: Protocol) -> bool:
        """Whether the judge is asked the questions of this protocol, apart from an admin's own wording.

        The keys may differ, as they do once a built-in protocol's weights are changed.
        """
        under_own_key = replace(protocol, key=self.protocol_key)
        return definitions.rubric_digest(self.standard_protocol) == definitions.rubric_digest(under_own_key)


class ServerAddress(models.Model):
    """An address at which a judge's endpoint has been called, or at which a worker is waiting to call it."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="addresses")
    digest = models.CharField(max_length=64, help_text="A hash of the host, port and path.")
    accepted = models.BooleanField(default=False, help_text="It serves the model that gave the stored verdicts.")
    created_at = models.DateTimeField("first seen", auto_now_add=True)

    class Meta:
        verbose_name_plural = "server addresses"
        constraints = [models.UniqueConstraint(fields=["judge", "digest"], name="server_address_unique")]

    def __str__(self) -> str:
        return self.digest[:12]


class Measurement(models.Model):
    """One result on a judge's report card. Measuring the same thing again replaces it."""

    class Kind(models.TextChoices):
        AGREEMENT = "agreement"
        PROBES = "probes"
        SPEED = "speed"
        TRAINING = "training"

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="measurements")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=300)
    data = models.JSONField()
    measured_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge", "kind", "name"], name="measurement_unique")]

    def __str__(self) -> str:
        return f"{self.kind}: {self.name}"


class WorkerTokenQuerySet(models.QuerySet["WorkerToken"]):
    def valid(self) -> "WorkerTokenQuerySet":
        return self.filter(revoked_at=None)


class WorkerToken(models.Model):
    """What lets a remote worker take work. Only its hash is stored. A revoked one stays, since verdicts name it."""

    name = models.CharField(max_length=60, help_text="Whose machine it is for.")
    sha256 = models.CharField(max_length=64, unique=True, editable=False)
    # This is a field of its own, so that removing the last of its benchmarks does not open all others to a token.
    all_benchmarks = models.BooleanField(default=True, help_text="It serves every benchmark, and not only named ones.")
    benchmarks = models.ManyToManyField(Benchmark, blank=True, related_name="+")
    private = models.BooleanField("private benchmarks", default=False, help_text="It may see private benchmarks.")
    hidden = models.BooleanField(
        "hidden cases", default=False, help_text="It may see drafts, and the final scoring of challenges."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField("last seen", null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    objects = WorkerTokenQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name"], condition=Q(revoked_at=None), name="token_name_unique")]

    def __str__(self) -> str:
        return self.name


class Verdict(models.Model):
    """A judge's answer to one question about one output. It is never changed, but goes if its worker is voided."""

    key = models.CharField(
        primary_key=True, max_length=64, help_text="Hash of the fingerprint, question, case and output."
    )
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="verdicts")
    question = models.CharField(max_length=50)
    scores = models.JSONField()
    score_std = models.JSONField(
        db_column="doubt", default=dict, blank=True, help_text="The spread of each score's distribution."
    )
    reply = models.TextField(blank=True)
    seconds = models.FloatField(help_text="This verdict's share of its batch's time.")
    worker = models.CharField(max_length=100, blank=True, help_text="The name of the process that gave it.")
    token = models.ForeignKey(
        WorkerToken, models.PROTECT, null=True, blank=True, related_name="verdicts", help_text="If that was remote."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["judge", "-created_at"])]

    def __str__(self) -> str:
        return self.key[:12]


class Run(models.Model):
    """A set of outputs that waits for, or has, one judge's verdicts."""

    class State(models.TextChoices):
        OPEN = "open"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Priority(models.IntegerChoices):
        BACKGROUND = 0
        NORMAL = 10

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="runs")
    owner_key = models.CharField(max_length=100, help_text="Runs take turns by this key. It means nothing else.")
    priority = models.SmallIntegerField(choices=Priority, default=Priority.NORMAL)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)
    served_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["owner_key", "-served_at"])]

    def __str__(self) -> str:
        return f"Run {self.pk}"


class JobQuerySet(models.QuerySet["Job"]):
    def unanswered(self) -> "JobQuerySet":
        """Keep the jobs that are not linked to a verdict."""
        return self.filter(verdict=None)

    def within(self, version_ids: Collection[int] | None) -> "JobQuerySet":
        """Keep the jobs in a remote worker's scope. None stands for a local worker, which may take any."""
        return self if version_ids is None else self.filter(case__version__in=version_ids)

    def held(self, now: datetime) -> "JobQuerySet":
        """Keep the jobs that a worker has leased."""
        return self.unanswered().filter(~Q(lease=""), available_at__gt=now)

    def ready(self, now: datetime) -> "JobQuerySet":
        """Keep the jobs of open runs that a worker could lease."""
        return self.unanswered().filter(leases.claimable(now), run__state=Run.State.OPEN)

    def not_stopped(self) -> "JobQuerySet":
        """Leave out the jobs of a judge that has drifted, except those that check it again."""
        return self.filter(Q(run__judge__drifted_at=None) | Q(repeats__isnull=False))

    def given_up(self, now: datetime) -> "JobQuerySet":
        """Keep the jobs that have failed their last attempt."""
        return self.unanswered().filter(leases.given_up(now))


class Job(models.Model):
    """One question about one case's output in a run. Workers take jobs under a lease: see `judging.queue.leases`."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs")
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    question = models.CharField(max_length=50)
    part = models.PositiveSmallIntegerField(default=0, help_text="Which turn, or which item of a checklist.")
    outputs = models.JSONField(help_text="An asset's hash for each of the case's slots.")
    key = models.CharField(max_length=64, db_index=True, help_text="Of the verdict that answers it.")
    verdict = models.ForeignKey(Verdict, models.PROTECT, null=True, blank=True, related_name="jobs")
    attempts = models.PositiveSmallIntegerField(default=0)
    losses = models.PositiveSmallIntegerField(default=0, help_text="How often a remote worker fell silent with it.")
    lease = models.CharField(max_length=32, blank=True, db_index=True)
    available_at = models.DateTimeField(default=timezone.now, help_text="End of the lease, or of a retry's delay.")
    error = models.TextField(blank=True)
    repeats = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="+", help_text="If it is part of a drift check."
    )

    objects = JobQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "case", "question", "part"], name="job_part_unique")]

    def __str__(self) -> str:
        return f"Job {self.pk}"


class DriftWatch(models.Model):
    """Where the checks of one hosted judge stand. See `judging.queue.drift_checks`."""

    judge = models.OneToOneField(Judge, models.CASCADE, related_name="watch")
    run = models.OneToOneField(
        Run, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The round that is under way."
    )
    rounds = models.PositiveSmallIntegerField(default=0, help_text="How many rounds of the latest check have ended.")
    checked_at = models.DateTimeField("last found steady", null=True, blank=True)
    failed_at = models.DateTimeField(null=True, blank=True, help_text="If the latest check could not tell.")
    accepted_at = models.DateTimeField(null=True, blank=True, help_text="When an admin last dismissed a drift.")
    resumed_at = models.DateTimeField(null=True, blank=True, help_text="When it last went on after a drift.")
    noise = models.FloatField(null=True, blank=True, help_text="A score's standard deviation between calls.")
    finding = models.TextField(blank=True, help_text="How the answers had moved at the latest drift.")
    mail_due = models.BooleanField(default=False)

    class Meta:
        verbose_name = "drift check"

    def __str__(self) -> str:
        return f"Drift checks of {self.judge}"


class Sentinel(models.Model):
    """A judged request that checks ask again. It holds only scores, and so keeps no picture from being deleted."""

    watch = models.ForeignKey(DriftWatch, models.CASCADE, related_name="sentinels")
    verdict = models.OneToOneField(Verdict, models.CASCADE, related_name="sentinel")
    reference = models.JSONField(help_text="The scores of its first answers.")
    answers = models.JSONField(default=list, help_text="The scores of its answers in the latest check.")

    def __str__(self) -> str:
        return f"Sentinel {self.verdict_id[:12]}"


class Explanation(models.Model):
    """A judge's reasons for a verdict, written when somebody asks. It never changes the verdict."""

    verdict = models.OneToOneField(Verdict, models.CASCADE, primary_key=True, related_name="explanation")
    text = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    available_at = models.DateTimeField(default=timezone.now, help_text="End of the worker's lease.")
    token = models.ForeignKey(
        WorkerToken, models.PROTECT, null=True, blank=True, related_name="+", help_text="If a remote worker wrote it."
    )

    def __str__(self) -> str:
        return f"Explanation of {self.pk[:12]}"


class RemoteLease(models.Model):
    """What a remote worker was handed at one time. It outlasts the lease, so that a late report can be matched."""

    id = models.CharField(primary_key=True, max_length=32, help_text="What its jobs have as their lease.")
    token = models.ForeignKey(WorkerToken, models.CASCADE, related_name="leases")
    worker = models.CharField(max_length=100, help_text="The name of the process.")
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="+")
    jobs = models.JSONField(default=list, help_text="The id of each request's job, in the worker's order.")
    explanation = models.ForeignKey(Explanation, models.CASCADE, null=True, blank=True, related_name="+")
    attempt = models.PositiveSmallIntegerField(default=0, help_text="Which attempt at the explanation this is.")
    files = models.JSONField(help_text="The hash of each asset that it opens, by the name that the worker was given.")
    reports = models.JSONField(default=list, help_text="The numbers of the reports that have come.")
    reported = models.JSONField(default=list, help_text="The indices of the requests that those were about.")
    metered = models.BooleanField(default=False, help_text="Its requests were counted towards the daily cap.")
    server = models.JSONField(null=True, blank=True, help_text="What the worker said of a hosted judge's server.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    held_until = models.DateTimeField(null=True, db_index=True, help_text="Empty once its work has been released.")

    def __str__(self) -> str:
        return f"Lease of {self.worker}"


class Spending(models.Model):
    """What an endpoint judge has used and may use, summed over all the fingerprints of its name."""

    name = models.CharField(max_length=100, unique=True)
    tokens_in = models.PositiveBigIntegerField(default=0)
    tokens_out = models.PositiveBigIntegerField(default=0)
    dollars = models.FloatField(default=0)
    daily_calls = models.PositiveIntegerField(
        null=True, blank=True, help_text="The most calls in one day. Leave it empty for the site's usual cap."
    )
    day = models.DateField(null=True, editable=False, help_text="The day of the latest call, in UTC.")
    calls_that_day = models.PositiveIntegerField(default=0, editable=False)
    admins_told_on = models.DateField(null=True, editable=False, help_text="The day of the latest mail about the cap.")

    class Meta:
        verbose_name_plural = "spending"

    def __str__(self) -> str:
        return self.name

    @property
    def daily_cap(self) -> int:
        return settings.EDITRANK_DAILY_CALLS if self.daily_calls is None else self.daily_calls

    @property
    def calls_today(self) -> int:
        return self.calls_that_day if self.day == timezone.now().date() else 0

    @property
    def calls_left(self) -> int:
        return max(0, self.daily_cap - self.calls_today)


class Worker(models.Model):
    """What one worker process last said about its work for one judge."""

    class State(models.TextChoices):
        PREPARING = "preparing"
        JUDGING = "judging"
        UNABLE = "unable"

    name = models.CharField(max_length=100)
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="workers")
    state = models.CharField(max_length=10, choices=State)
    detail = models.TextField(blank=True)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "judge"], name="worker_unique")]

    def __str__(self) -> str:
        return self.name


class PresenceQuerySet(models.QuerySet["Presence"]):
    def alive(self) -> "PresenceQuerySet":
        """Keep the processes that have announced themselves recently."""
        return self.filter(seen_at__gt=timezone.now() - policy.lease() / 2)


class Presence(models.Model):
    """One background process, such as a worker or the sweep.

    The process updates its row regularly and deletes it when it stops, so an old `seen_at` means that it has died.
    The admin's address for operations and the permission `view_presence` derive from the name of this class.
    """

    class Kind(models.TextChoices):
        JUDGE = "judge"
        INTAKE = "intake"
        CURATION = "curation"
        SWEEP = "sweep"

    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(max_length=10, choices=Kind)
    judges = models.JSONField(default=list, blank=True, help_text="The ids of those that it takes work for.")
    card = models.CharField(max_length=100, blank=True, help_text="Its GPU, if it is a judge worker and has one.")
    token = models.ForeignKey(
        WorkerToken, models.CASCADE, null=True, blank=True, related_name="processes", help_text="If it is remote."
    )
    versions = models.JSONField(default=list, blank=True, help_text="If it is remote, the ids of those in its scope.")
    started_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField()

    objects = PresenceQuerySet.as_manager()

    class Meta:
        verbose_name = "process"
        verbose_name_plural = "workers, queue and failures"

    def __str__(self) -> str:
        return self.name

    def serves(self, version_id: int | None) -> bool:
        """Say whether it may take work on this version. None stands for some version."""
        return self.token_id is None or version_id is None or version_id in self.versions

    def takes_work(self, judge_id: int, version_id: int | None) -> bool:
        """Say whether it can run this judge, and may do so on this version."""
        return judge_id in self.judges and self.serves(version_id)
