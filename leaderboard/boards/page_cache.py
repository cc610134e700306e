"""Noting that a board would now look different, which outdates all that is cached of it."""

from typing import Any

from django.utils import timezone

from leaderboard.models import Board


def mark_boards_changed(**which: Any) -> None:
    Board.objects.filter(**which).update(changed_at=timezone.now())
