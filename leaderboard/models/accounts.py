"""Users, their API tokens, and who is looking at a page."""

from dataclasses import dataclass

from django.contrib.auth.models import AbstractUser, AnonymousUser
from django.core.validators import MinValueValidator
from django.db import models
from django.utils.functional import cached_property

from benchmarks.models import Membership


class User(AbstractUser):
    """A researcher or an admin."""

    daily_entries = models.PositiveIntegerField(
        null=True, blank=True, help_text="Entries in any 24 hours. Empty means the site's own number."
    )
    storage_gigabytes = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="Space for their outputs. Empty means the site's own limit, and 0 means no limit.",
    )
    may_host = models.BooleanField(default=False, help_text="They can start benchmarks and challenges of their own.")

    @cached_property
    def is_organiser(self) -> bool:
        """Whether they organise any benchmark."""
        return self.memberships.filter(role=Membership.Role.ORGANISER).exists()


class ApiToken(models.Model):
    """A key with which a script acts as a user. Only the hash of its secret is stored."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=60, help_text="Such as the machine that it is for.")
    start = models.CharField(max_length=12, help_text="Enough to recognise it.")
    sha256 = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Viewer:
    """Whoever makes a request, with all that decides what they may see."""

    user: User | AnonymousUser
    #: The keys of the reviewers' links that this browser has opened.
    review_keys: tuple[str, ...] = ()
