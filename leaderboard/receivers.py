"""What the leaderboard does when the rooms below it announce something."""

from django.dispatch import receiver

from benchmarks.models import Version
from benchmarks.signals import version_frozen
from judging.models import Run
from judging.signals import run_finished
from leaderboard.models import Entry
from leaderboard.services import boards, entries


@receiver(version_frozen)
def open_boards(version: Version, **_: object) -> None:
    boards.open_first_boards(version)


@receiver(run_finished)
def rank_entry(run: Run, **_: object) -> None:
    if entry := Entry.objects.filter(run=run).first():
        entries.store_standing(entry)
        boards.promote_if_full(entry.board)
