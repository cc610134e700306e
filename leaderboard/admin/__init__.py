from leaderboard.admin import boards, imports, records, review

__all__ = ["boards", "imports", "records", "review"]
