"""Queue messages. One only says that work may be waiting, so losing or doubling it does no harm."""

import logging
from functools import partial

from celery import current_app
from django.db import transaction

from judging.queue import policy

logger = logging.getLogger(__name__)


def wake_workers(task: str, *ids: int | str, queue: str | None = None) -> None:
    """Sent on commit."""
    transaction.on_commit(partial(_send, task, ids, queue))


def wake_judge_workers(judge_id: int) -> None:
    wake_workers("judging.tasks.work", judge_id, queue=queue_name(judge_id))


def queue_name(judge_id: int) -> str:
    """Each judge has its own, to which only the workers that can run it listen."""
    return f"judge-{judge_id}"


def _send(task: str, ids: tuple[int | str, ...], queue: str | None) -> None:
    try:
        current_app.send_task(task, args=ids, queue=queue, expires=policy.lease().total_seconds())
    except Exception as error:  # whatever keeps it from the broker
        logger.warning("A message was not sent, and is left to the sweep: %s", error)
