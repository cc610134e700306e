"""Votes as a Django app."""

from django.apps import AppConfig


class VotesConfig(AppConfig):
    name = "leaderboard.votes"

    def ready(self) -> None:
        """Connect the signal receivers, which importing them does."""
        from leaderboard.votes import receivers  # noqa: F401
