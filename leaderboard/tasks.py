"""The leaderboard's Celery tasks. Each only calls a service.

A task that meets an outage just ends, because the sweep starts it again.
"""

from celery import shared_task

from judging.queue.outages import ignoring_outages
from leaderboard.boards import second_judges
from leaderboard.challenges import final_results
from leaderboard.curation import case_imports, freezing
from leaderboard.entries import notifications, overlaps
from leaderboard.operations import upkeep
from leaderboard.uploads import worker


@shared_task
@ignoring_outages("An upload")
def advance_upload(upload_id: str) -> None:
    worker.process_upload(upload_id)


@shared_task
@ignoring_outages("An import")
def advance_import(import_id: int) -> None:
    case_imports.process_import(import_id)


@shared_task
@ignoring_outages("Carrying entries over")
def carry_entries_over() -> None:
    freezing.carry_over()


@shared_task
@ignoring_outages("Queueing a challenge's finalists")
def queue_finalists() -> None:
    final_results.queue_finalists()


@shared_task
@ignoring_outages("Queueing entries for a second judge")
def queue_second_opinions() -> None:
    second_judges.queue_second_opinions()


@shared_task
@ignoring_outages("Comparing entries")
def compare_entries() -> None:
    overlaps.compare_due()


@shared_task
@ignoring_outages("Mail")
def send_due_mail() -> None:
    notifications.send_due_mail()


@shared_task
@ignoring_outages("The clean-up")
def delete_unused_files() -> None:
    upkeep.delete_unused_files()
