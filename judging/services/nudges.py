"""Queue messages. One only says that work may be waiting, so losing or doubling it does no harm."""

from functools import partial

from celery import current_app
from django.db import transaction

from judging import policy


def nudge(task: str, *ids: int | str) -> None:
    """Sent on commit. If the broker is down, the sweep sends it later."""
    send = partial(current_app.send_task, task, args=ids, expires=policy.lease().total_seconds())
    transaction.on_commit(lambda: send(), robust=True)


def nudge_judge(judge_id: int) -> None:
    nudge("judging.tasks.work", judge_id)
