from leaderboard.models.accounts import User
from leaderboard.models.boards import Board, Entry, Standing
from leaderboard.models.curation import CaseImport, CaseReport
from leaderboard.models.submissions import Editor, Output, Submission
from leaderboard.models.uploads import Upload

__all__ = ["Board", "CaseImport", "CaseReport", "Editor", "Entry", "Output", "Standing", "Submission", "Upload", "User"]
