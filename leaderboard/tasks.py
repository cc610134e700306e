from celery import shared_task

from judging.services.outages import outlasting
from leaderboard.services import carry_over, case_imports, clean_up, intake_work, mail


@shared_task
@outlasting("An upload")
def advance_upload(upload_id: str) -> None:
    intake_work.advance(upload_id)


@shared_task
@outlasting("An import")
def advance_import(import_id: int) -> None:
    case_imports.advance(import_id)


@shared_task
@outlasting("Carrying entries over")
def carry_entries_over() -> None:
    carry_over.carry_over()


@shared_task
@outlasting("Mail")
def send_due_mail() -> None:
    mail.send_due_mail()


@shared_task
@outlasting("The clean-up")
def delete_unused_files() -> None:
    clean_up.delete_unused_files()
