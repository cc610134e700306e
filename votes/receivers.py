"""What votes must do when something in another package happens."""

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from leaderboard.models import User
from votes.services import voters


@receiver(pre_delete, sender=User)
def unlink_votes(instance: User, **_: object) -> None:
    voters.unlink(instance)
