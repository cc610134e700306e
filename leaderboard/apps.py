"""The leaderboard as a Django app."""

from django.apps import AppConfig


class LeaderboardConfig(AppConfig):
    name = "leaderboard"

    def ready(self) -> None:
        """Connect the signal receivers, which importing them does."""
        from leaderboard import receivers  # noqa: F401
