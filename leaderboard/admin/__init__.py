from leaderboard.admin import boards, imports, operations, records, review

__all__ = ["boards", "imports", "operations", "records", "review"]
