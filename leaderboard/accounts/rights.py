"""What one person may do with one submission that they can see."""

from dataclasses import dataclass

from django.contrib.auth.models import AnonymousUser

from leaderboard.models import Submission, User
from leaderboard.models.submissions import MODERATE


@dataclass(frozen=True)
class Rights:
    """Whether a person owns a submission or moderates it, and whether the submission is public.

    The site's moderators moderate every submission, and an organiser some of their own benchmark's.
    """

    owns: bool
    moderates: bool
    is_public: bool

    @property
    def manages(self) -> bool:
        return self.owns or self.moderates

    @property
    def sees_details(self) -> bool:
        """Whether they see its links and history. A reviewer does not, since those can tell who the owner is."""
        return self.manages or self.is_public


def rights_over(submission: Submission, user: User | AnonymousUser) -> Rights:
    owns = user.is_authenticated and user in submission.editor.owners.all()
    moderates = user.has_perm(MODERATE) or Submission.objects.overseen_by(user).filter(pk=submission.pk).exists()
    return Rights(owns=owns, moderates=moderates, is_public=submission.visibility == "published")
