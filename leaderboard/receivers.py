"""What the leaderboard does when Django or the rooms below it announce something."""

from django.apps import AppConfig
from django.db.models.signals import m2m_changed, post_migrate
from django.dispatch import receiver

from benchmarks.models import Version
from benchmarks.signals import version_frozen
from judging.models import Run
from judging.signals import run_finished
from leaderboard.models import Entry, User
from leaderboard.services import boards, carry_over, curators, standings


@receiver(version_frozen)
def open_boards(version: Version, **_: object) -> None:
    boards.open_first_boards(version)
    carry_over.nudge_carry_over()


@receiver(run_finished)
def rank_entry(run: Run, **_: object) -> None:
    if entry := Entry.objects.filter(run=run).first():
        standings.store_standing(entry)
        boards.promote_if_full(entry.board)


@receiver(post_migrate)
def add_curators(app_config: AppConfig, **_: object) -> None:
    """Each app's permissions are made after its own signal, so this waits for that of an app behind all three."""
    if app_config.label == "auth":
        curators.ensure_group()


@receiver(m2m_changed, sender=User.groups.through)
def let_curators_in(action: str, **_: object) -> None:
    """The admin opens only to staff."""
    if action == "post_add":
        User.objects.filter(groups__name=curators.GROUP, is_staff=False).update(is_staff=True)
