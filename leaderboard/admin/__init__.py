"""The leaderboard's pages in Django's admin. Importing these modules registers them."""

from leaderboard.admin import boards, imports, operations, records, review

__all__ = ["boards", "imports", "operations", "records", "review"]
