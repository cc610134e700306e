from django.db import models
from django.db.models import Q

from benchmarks.importers.records import DEFAULT_LANGUAGE
from benchmarks.protocols import get_protocol
from benchmarks.protocols.base import Protocol


class Asset(models.Model):
    """A picture that decoded, stored once under the hash of its bytes."""

    sha256 = models.CharField(primary_key=True, max_length=64)
    size = models.PositiveBigIntegerField(help_text="In bytes.")
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.sha256[:12]


class Benchmark(models.Model):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    sample_outputs = models.FileField(
        upload_to="samples",
        blank=True,
        help_text="A zip that anyone may download and upload to try the site.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def latest_version(self) -> "Version | None":
        return self.versions.filter(frozen_at__isnull=False).order_by("number").last()


class Version(models.Model):
    """A set of cases under one protocol. It is a draft until it is frozen, and never changes afterwards."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    protocol_key = models.CharField("protocol", max_length=50)
    digest = models.CharField(max_length=64, blank=True, help_text="Of the protocol and every case.")
    frozen_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["benchmark", "number"], name="version_number_unique"),
            models.UniqueConstraint(fields=["benchmark"], condition=Q(frozen_at=None), name="one_draft"),
            models.CheckConstraint(condition=Q(frozen_at=None) | ~Q(digest=""), name="frozen_has_digest"),
        ]

    def __str__(self) -> str:
        return f"{self.benchmark} v{self.number}"

    @property
    def protocol(self) -> Protocol:
        return get_protocol(self.protocol_key)

    def languages(self) -> list[str]:
        return list(self.cases.order_by("language").values_list("language", flat=True).distinct())

    def cases_in(self, language: str) -> "models.QuerySet[Case]":
        return self.cases.filter(language=language).select_related("category")


class Category(models.Model):
    version = models.ForeignKey(Version, models.CASCADE, related_name="categories")
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")
    key = models.CharField(max_length=100, help_text="The folder's name in an upload.")
    name = models.CharField(max_length=100)
    position = models.PositiveIntegerField()

    class Meta:
        verbose_name_plural = "categories"
        ordering = ["version_id", "position"]
        constraints = [models.UniqueConstraint(fields=["version", "key"], name="category_key_unique")]

    def __str__(self) -> str:
        return self.name


def one_slot() -> list[str]:
    return [""]


class Case(models.Model):
    version = models.ForeignKey(Version, models.CASCADE, related_name="cases")
    category = models.ForeignKey(Category, models.CASCADE, related_name="cases")
    key = models.CharField("case id", max_length=100, help_text="The file's name in an upload.")
    language = models.CharField(max_length=8, default=DEFAULT_LANGUAGE)
    instruction = models.TextField()
    source = models.ForeignKey(Asset, models.PROTECT, related_name="cases")
    slots = models.JSONField(default=one_slot, help_text="What follows the id in each output file's name.")
    extras = models.JSONField(default=dict, blank=True)
    position = models.PositiveIntegerField()

    class Meta:
        ordering = ["version_id", "position"]
        constraints = [models.UniqueConstraint(fields=["category", "language", "key"], name="case_key_unique")]

    def __str__(self) -> str:
        return self.key

    def context(self, protocol: Protocol) -> dict[str, object]:
        """The extras that this protocol's judges may read."""
        return {name: self.extras[name] for name in protocol.context_fields if name in self.extras}
