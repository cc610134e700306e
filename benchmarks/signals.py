from django.dispatch import Signal

#: Sent with `version` once its freeze is committed.
version_frozen = Signal()
