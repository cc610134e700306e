"""The queue's rules in one place. Every time derives from EDITRANK_LEASE_SECONDS."""

from datetime import timedelta

from django.conf import settings

#: How often one piece of work is tried before it is shown as failed.
MAX_ATTEMPTS = 3


def lease() -> timedelta:
    """How long work stays with a worker that has fallen silent."""
    return timedelta(seconds=settings.EDITRANK_LEASE_SECONDS)


def heartbeat() -> timedelta:
    return lease() / 15


def sweep_interval() -> timedelta:
    return lease() / 6


def retry_delay(attempts: int) -> timedelta:
    return lease() / 6 * attempts


def longest_batch() -> timedelta:
    """After this a worker that is alive but stuck stops renewing its lease."""
    return lease() * 60


def load_retry_delay() -> timedelta:
    return lease() * 2
