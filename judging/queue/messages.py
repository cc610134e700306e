"""Sending messages to the workers through Celery.

A message only says that work may be waiting, and carries nothing but ids. Losing it or sending it twice does no harm.
"""

import logging
from functools import partial

from celery import current_app
from django.db import transaction

from judging.queue import policy

logger = logging.getLogger(__name__)


def wake_workers(task: str, *ids: int | str, queue: str | None = None) -> None:
    """Ask a worker to run the named task, once the current transaction has been committed."""
    transaction.on_commit(partial(_send, task, ids, queue))


def wake_judge_workers(judge_id: int) -> None:
    """Ask a worker that can run this judge to look for work."""
    wake_workers("judging.tasks.work", judge_id, queue=queue_name(judge_id))


def queue_name(judge_id: int) -> str:
    """Return the name of the judge's own queue. Only the workers that can run the judge listen to it."""
    return f"judge-{judge_id}"


def _send(task: str, ids: tuple[int | str, ...], queue: str | None) -> None:
    try:
        current_app.send_task(task, args=ids, queue=queue, expires=policy.lease().total_seconds())
    except Exception as error:  # each kind of broker has errors of its own
        logger.warning("A message was not sent, and is left to the sweep: %s", error)
