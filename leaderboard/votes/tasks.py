"""The Celery task that counts votes."""

from celery import shared_task

from judging.queue.outages import ignoring_outages
from leaderboard.votes.services import counting


@shared_task
@ignoring_outages("Counting votes")
def count_votes(board_id: int) -> None:
    counting.count_if_due(board_id)
