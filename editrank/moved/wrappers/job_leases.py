"""Released functions for the leases of judging jobs, in terms of `judging.queue.leases`."""

from judging.models import Job
from judging.queue import leases


def renew(lease: str) -> None:
    """Extend the lease of the jobs that have this lease token."""
    leases.renew(Job.objects.filter(lease=lease))
