from celery import shared_task

from leaderboard.services import carry_over, case_imports, intake_work, lifecycle, mail


@shared_task
def advance_upload(upload_id: str) -> None:
    intake_work.advance(upload_id)


@shared_task
def advance_import(import_id: int) -> None:
    case_imports.advance(import_id)


@shared_task
def carry_entries_over() -> None:
    carry_over.carry_over()


@shared_task
def send_due_mail() -> None:
    mail.send_due_mail()


@shared_task
def delete_unused_files() -> None:
    lifecycle.delete_unused_files()
