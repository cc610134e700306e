"""Expiring the cached tables and pages of a board. Their cache keys include `Board.changed_at`."""

from typing import Any

from django.utils import timezone

from leaderboard.models import Board


def mark_boards_changed(**which: Any) -> None:
    """Expire what is cached of the boards that match these field lookups. With no lookups, that is every board."""
    Board.objects.filter(**which).update(changed_at=timezone.now())
