from celery import shared_task
from celery.worker import state

from judging.services.outages import outlasting
from judging.services.work import take_turn


@shared_task
def work(judge_id: int) -> None:
    with outlasting("Judging"):
        take_turn(judge_id, stopping=lambda: state.should_stop is not None)
