"""What votes must do when something in another package happens."""

from django.db.models import Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from leaderboard.models import Submission, User
from leaderboard.votes.models import Vote
from leaderboard.votes.services import voters


@receiver(pre_delete, sender=User)
def unlink_votes(instance: User, **_: object) -> None:
    voters.unlink(instance)


@receiver(pre_delete, sender=Submission)
def delete_votes(instance: Submission, **_: object) -> None:
    """Only a study's answers stay."""
    votes = Vote.objects.filter(Q(first=instance) | Q(second=instance))
    votes.filter(Q(study=None) | Q(answer="")).delete()
