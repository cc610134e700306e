from celery import shared_task
from celery.exceptions import WorkerTerminate
from celery.worker import state

from judging.backends.base import DeviceLostError
from judging.services.outages import outlasting
from judging.services.work import take_turn


@shared_task
@outlasting("Judging")
def work(judge_id: int) -> None:
    try:
        take_turn(judge_id, stopping=lambda: state.should_stop is not None)
    except DeviceLostError as error:
        raise WorkerTerminate(1) from error
