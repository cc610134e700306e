"""The signal by which the packages above this one hear of a new version."""

from django.dispatch import Signal

#: Sent with `version` once its freeze is committed.
version_frozen = Signal()
