"""The tables of what is measured: benchmarks, their versions, categories and cases, and stored media files."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, PermissionsMixin
from django.db import models
from django.db.models import Q
from django.utils import timezone

from editrank.cases.languages import DEFAULT_LANGUAGE
from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.protocols import definitions, get_protocol
from editrank.protocols.base import TARGET, CaseDetails, Protocol


class Asset(models.Model):
    """A picture or video that decoded, stored once under the hash of its bytes."""

    sha256 = models.CharField(primary_key=True, max_length=64)
    size = models.PositiveBigIntegerField(help_text="In bytes.")
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    frames = models.PositiveIntegerField(null=True, blank=True)
    seconds = models.FloatField(null=True, blank=True)
    pixels = models.CharField(max_length=32, blank=True, db_index=True, help_text="A hash of what it shows.")
    wanted_at = models.DateTimeField(
        null=True, default=timezone.now, help_text="When it was last stored. Empty once it is being deleted."
    )
    whole = models.BooleanField(default=True, help_text="False until all of its files are written.")
    suffix = models.CharField(max_length=4, blank=True, help_text="Filled in when first needed.")
    likeness = models.CharField(max_length=16, blank=True, help_text="A perceptual hash, filled in when first needed.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.sha256[:12]

    @property
    def kind(self) -> Kind:
        return Kind.IMAGE if self.frames is None else Kind.VIDEO


class Outline(models.Model):
    """The tiny grey picture by which copies of an asset are recognised. It is made when it is first needed."""

    asset = models.OneToOneField(Asset, models.CASCADE, primary_key=True, related_name="outline")
    levels = models.BinaryField(help_text="Empty if the asset's preview cannot be read.")

    def __str__(self) -> str:
        return f"Outline of {self.pk[:12]}"


#: The permission of curators, who see every case whatever visitors are shown.
CURATE = "benchmarks.view_case"


class BenchmarkQuerySet(models.QuerySet["Benchmark"]):
    def visible_to(self, user: PermissionsMixin | AnonymousUser) -> "BenchmarkQuerySet":
        if user.has_perm(CURATE):
            return self.all()
        if not user.pk:
            return self.filter(private=False)
        return self.filter(Q(private=False) | Q(pk__in=Membership.objects.filter(user=user.pk).values("benchmark")))

    def organised_by(self, user: PermissionsMixin | AnonymousUser) -> "BenchmarkQuerySet":
        return self.filter(memberships__user=user.pk or 0, memberships__role=Membership.Role.ORGANISER)

    def curated_by(self, user: PermissionsMixin | AnonymousUser) -> "BenchmarkQuerySet":
        """All benchmarks for a curator, and for anyone else those that they organise."""
        return self.all() if user.has_perm(CURATE) else self.organised_by(user)


class Benchmark(models.Model):
    """A benchmark's name, credit and rules for visitors. Its cases belong to its versions."""

    class Download(models.TextChoices):
        ALL = "all", "Sources and instructions"
        INSTRUCTIONS = "instructions", "Instructions only"
        NONE = "none", "Nothing"

    slug = models.SlugField(unique=True, help_text="Its name in addresses and commands.")
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    licence = models.TextField(blank=True)
    credit = models.TextField(blank=True, help_text="Who made it.")
    citation = models.TextField(blank=True, help_text="BibTeX.")
    url = models.URLField("authors' page", blank=True)
    download = models.CharField(
        max_length=20,
        choices=Download,
        default=Download.ALL,
        help_text="What visitors get of the cases, on pages, in the API and as a download.",
    )
    private = models.BooleanField(
        default=False, help_text="Only its organisers, the people they invite and the site's curators see any of it."
    )
    public_columns = models.JSONField(
        default=list, blank=True, help_text="Extra columns of its cases that visitors get with the instructions."
    )
    private_columns = models.JSONField(
        default=list, blank=True, help_text="Columns of its cases that visitors never get."
    )
    sample_outputs = models.FileField(
        upload_to="samples",
        blank=True,
        help_text="A zip that anyone may download and upload to try the site.",
    )
    sealed = models.BooleanField(default=False, editable=False, help_text="It holds a challenge's final results.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = BenchmarkQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.check_not_sealed()
        super().save(*args, **kwargs)

    def check_not_sealed(self) -> None:
        """Refuse to change final results. Their privacy, their settings and their people follow their challenge's."""
        if self.sealed:
            raise RefusalError(f"{self} is the record of a challenge, and does not change.")

    def is_visible_to(self, user: PermissionsMixin | AnonymousUser) -> bool:
        return not self.private or Benchmark.objects.visible_to(user).filter(pk=self.pk).exists()

    def is_organised_by(self, user: PermissionsMixin | AnonymousUser) -> bool:
        return bool(user.pk) and Benchmark.objects.organised_by(user).filter(pk=self.pk).exists()

    def is_curated_by(self, user: PermissionsMixin | AnonymousUser) -> bool:
        """Whether the user sees all of every case, whatever visitors are shown."""
        return user.has_perm(CURATE) or self.is_organised_by(user)

    @property
    def shows_sources(self) -> bool:
        return self.download == self.Download.ALL

    @property
    def shows_instructions(self) -> bool:
        return self.download != self.Download.NONE

    def latest_version(self) -> "Version | None":
        """The newest frozen version. A draft does not count."""
        return self.versions.filter(frozen_at__isnull=False).order_by("number").last()

    def draft(self) -> "Version | None":
        return self.versions.filter(frozen_at=None).first()


class Membership(models.Model):
    """A person's part in one benchmark."""

    class Role(models.TextChoices):
        ORGANISER = "organiser", "Organiser, who manages it"
        GUEST = "guest", "Guest, who can see and enter it while it is private"

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "user"], name="membership_unique")]

    def __str__(self) -> str:
        return f"{self.user} in {self.benchmark}"


class Version(models.Model):
    """A set of cases under one protocol. It is a draft until it is frozen, and never changes afterwards."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    protocol_key = models.CharField("protocol", max_length=50)
    # Text and not a JSONField, so that loading many rows parses nothing. `protocol` parses it when it is needed.
    protocol_definition = models.TextField(blank=True, editable=False, help_text="The protocol as JSON.")
    digest = models.CharField(max_length=64, blank=True, help_text="Of the protocol and every case.")
    frozen_at = models.DateTimeField(null=True, blank=True)
    note = models.TextField(blank=True, help_text="What visitors should know of this version.")
    pictures = models.ManyToManyField(
        Asset,
        editable=False,
        related_name="versions",
        help_text="Its cases' references, masks and targets. This keeps them from the clean-up.",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["benchmark", "number"], name="version_number_unique"),
            models.UniqueConstraint(fields=["benchmark"], condition=Q(frozen_at=None), name="one_draft"),
            models.CheckConstraint(condition=Q(frozen_at=None) | ~Q(digest=""), name="frozen_has_digest"),
        ]

    def __str__(self) -> str:
        name = f"{self.benchmark} v{self.number}"
        return name if self.frozen_at else f"{name} (draft)"

    @property
    def protocol(self) -> Protocol:
        """The protocol as this version stored it, even if the registered one has since been edited or removed."""
        if self.protocol_definition:
            return definitions.from_json(self.protocol_definition)
        return get_protocol(self.protocol_key)

    def languages(self) -> list[str]:
        """The codes of the languages that it has cases in, with English first."""
        codes = self.cases.order_by("language").values_list("language", flat=True).distinct()
        return sorted(codes, key=lambda code: code != DEFAULT_LANGUAGE)

    def all_cases(self) -> "models.QuerySet[Case]":
        return self.cases.select_related("category__parent")

    def cases_in(self, language: str) -> "models.QuerySet[Case]":
        """The cases that a board scores and shows. The hidden split is left out, so no score of it can exist there."""
        return self.cases_to_answer(language).filter(hidden=False)

    def cases_to_answer(self, language: str) -> "models.QuerySet[Case]":
        """The cases that a model must make outputs for, which include the hidden split."""
        return self.all_cases().filter(language=language)


class Category(models.Model):
    """A group of a version's cases. Categories have two levels at most."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="categories")
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")
    key = models.CharField(max_length=100, help_text="The folder's name in an upload.")
    name = models.CharField(max_length=100)
    own_folder = models.BooleanField(default=True, help_text="Without it, its outputs lie in its parent's folder.")
    position = models.PositiveIntegerField()

    class Meta:
        verbose_name_plural = "categories"
        ordering = ["version_id", "position"]
        constraints = [models.UniqueConstraint(fields=["version", "key"], name="category_key_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def folder(self) -> str:
        """The folder that holds its outputs in an upload."""
        return self.parent.key if self.parent and not self.own_folder else self.key

    @property
    def path(self) -> str:
        return f"{self.parent.key} / {self.key}" if self.parent else self.key


def one_slot() -> list[str]:
    """The slots of an ordinary case: one output, with nothing after the id in its file's name."""
    return [""]


class Case(models.Model):
    """One editing task: a source and an instruction. `extras` holds the other columns of its row."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="cases")
    category = models.ForeignKey(Category, models.CASCADE, related_name="cases")
    key = models.CharField("case id", max_length=100, help_text="The file's name in an upload.")
    language = models.CharField(max_length=8, default=DEFAULT_LANGUAGE)
    instruction = models.TextField()
    source = models.ForeignKey(Asset, models.PROTECT, related_name="cases")
    slots = models.JSONField(default=one_slot, help_text="What follows the id in each output file's name.")
    extras = models.JSONField(default=dict, blank=True)
    turns = models.JSONField(default=list, blank=True, help_text="Each turn's instruction, if it has several.")
    pictures = models.JSONField(
        default=list, blank=True, help_text="The role and the hash of each reference, mask and target."
    )
    hidden = models.BooleanField(default=False, help_text="It is scored only for a challenge's final results.")
    position = models.PositiveIntegerField()

    class Meta:
        ordering = ["version_id", "position"]
        constraints = [models.UniqueConstraint(fields=["category", "language", "key"], name="case_key_unique")]

    def __str__(self) -> str:
        return self.key

    @property
    def path(self) -> str:
        """Its folder and id, by which messages name it."""
        return f"{self.category.folder}/{self.key}"

    @property
    def place(self) -> tuple[str, str, str]:
        """The language, folder and id that locate its output in an upload. No two cases of a version share them."""
        return self.language, self.category.folder, self.key

    @property
    def task(self) -> tuple[str, ...]:
        """Everything that an editing model is given. An output answers any case that has the same task."""
        inputs = [sha256 for role, sha256 in self.pictures if role != TARGET]
        return self.language, self.source_id, self.instruction, *self.slots, *inputs

    @property
    def details(self) -> CaseDetails[str]:
        """Its categories, its turns and the hashes of its further pictures."""
        categories = tuple(category.key for category in (self.category, self.category.parent) if category)
        pictures = tuple((role, sha256) for role, sha256 in self.pictures)
        return CaseDetails(categories, tuple(self.turns), pictures)


class Trace(models.Model):
    """Something that a benchmark has had, and that no other row of it may lead to any more. It keeps nothing alive."""

    class Kind(models.TextChoices):
        #: These three are shared between benchmarks by their hashes. A removal deletes those that no other one has had.
        ASSET = "asset"
        VERDICT = "verdict"
        JUDGE = "judge"
        #: A case that a curator has rejected or retired, and that must not be proposed again.
        REJECTION = "rejection"
        #: Ranks that visitors could see, and so may have cited.
        PUBLIC_RANKS = "ranks"

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="traces")
    kind = models.CharField(max_length=10, choices=Kind)
    key = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "key", "benchmark"], name="trace_unique")]

    def __str__(self) -> str:
        return f"{self.kind} {self.key[:12]}"

    @staticmethod
    def remember(benchmark_id: int, kind: "Trace.Kind", keys: Iterable[str]) -> None:
        rows = [Trace(benchmark_id=benchmark_id, kind=kind, key=key) for key in sorted(set(keys))]
        Trace.objects.bulk_create(rows, batch_size=300, ignore_conflicts=True)
