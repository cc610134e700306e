"""The columns that uploads and imports share as background work."""

from django.db import models
from django.utils import timezone


class BackgroundWork(models.Model):
    """A row that a worker takes under a lease (see `judging.queue.leases`), and on which it reports its progress."""

    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    attempts = models.PositiveSmallIntegerField(default=0)
    available_at = models.DateTimeField(default=timezone.now, help_text="End of the worker's lease.")

    class Meta:
        abstract = True
