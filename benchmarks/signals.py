"""The signals by which the packages above this one hear of a new version."""

from django.dispatch import Signal

#: Sent with `draft` before it is frozen, and when its split is chosen. A receiver may raise a `RefusalError`.
checking_draft = Signal()
#: Sent with `version` once its freeze is committed.
version_frozen = Signal()
