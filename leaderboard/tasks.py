from celery import shared_task

from leaderboard.services.intake_work import advance


@shared_task
def advance_upload(upload_id: str) -> None:
    advance(upload_id)
