"""Keeps a Celery worker on the queues of the judges that it can run, as those change."""

from typing import Any

from celery import signals

from judging.queue.messages import queue_name, wake_judge_workers


class QueueListener:
    """Call it with the ids of the judges that this worker can run, whenever they may have changed."""

    def __init__(self) -> None:
        self._consumer: Any = None
        self._judges: set[int] = set()
        signals.worker_ready.connect(self._ready, weak=False)

    def __call__(self, judges: list[int]) -> None:
        """This may be called from any thread. The worker makes the change between two tasks."""
        if self._consumer and set(judges) != self._judges:
            self._consumer.call_soon(self._change, set(judges))

    def _ready(self, sender: Any, **_: object) -> None:
        self._consumer = sender

    def _change(self, judges: set[int]) -> None:
        for judge in judges - self._judges:
            self._consumer.add_task_queue(queue_name(judge))
            wake_judge_workers(judge)
        for judge in self._judges - judges:
            self._consumer.cancel_task_queue(queue_name(judge))
        self._judges = judges
