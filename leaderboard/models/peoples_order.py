"""What boards need of people's votes in order to check a lead. The votes themselves are in `leaderboard.votes`."""

from django.db import models

from leaderboard.models.boards import Board


class PeoplesOrder(models.Model):
    """How people ordered a board's entries on some cases, from one time on. Earlier ones are kept for past tables."""

    board = models.ForeignKey(Board, models.CASCADE, related_name="+")
    category = models.CharField(max_length=100, blank=True)
    intervals = models.JSONField(
        help_text="By submission id: the places of its rating's two ends among all such ends, and its number of votes."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"People's order {self.pk}"
