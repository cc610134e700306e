"""The Celery task that judge workers run."""

from celery import shared_task
from celery.exceptions import WorkerTerminate
from celery.worker import state

from editrank.judges.base import DeviceLostError
from judging.queue.outages import ignoring_outages
from judging.queue.worker import take_turn


@shared_task
@ignoring_outages("Judging")
def work(judge_id: int) -> None:
    """Take one turn at a judge's work."""
    try:
        take_turn(judge_id, stopping=lambda: state.should_stop is not None)
    except DeviceLostError as error:
        # Only a new process can use the GPU again.
        raise WorkerTerminate(1) from error
