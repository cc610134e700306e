"""The leaderboard's pages in Django's admin. Importing these modules registers them."""

from leaderboard.admin import boards, challenges, imports, operations, records, review

__all__ = ["boards", "challenges", "imports", "operations", "records", "review"]
