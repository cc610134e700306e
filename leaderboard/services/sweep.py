"""Picks up whatever a killed worker or a lost message left behind, in every room."""

from judging.services.sweep import sweep_runs
from leaderboard.services.carry_over import nudge_carry_over
from leaderboard.services.case_imports import sweep_imports
from leaderboard.services.intake_work import sweep_uploads
from leaderboard.services.mail import nudge_mail


def sweep() -> None:
    sweep_runs()
    sweep_uploads()
    sweep_imports()
    nudge_carry_over()
    nudge_mail()
