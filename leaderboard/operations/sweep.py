"""Picks up whatever a killed worker or a lost message left behind, in every room."""

from judging.queue.sweep import sweep_runs
from leaderboard.challenges.final_results import request_queueing
from leaderboard.curation.carry_over import request_carry_over
from leaderboard.curation.case_imports import sweep_imports
from leaderboard.entries.notifications import request_due_mail
from leaderboard.uploads.worker import sweep_uploads


def sweep() -> None:
    sweep_runs()
    sweep_uploads()
    sweep_imports()
    request_carry_over()
    request_queueing()
    request_due_mail()
