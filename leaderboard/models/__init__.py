"""The leaderboard's database tables."""

from leaderboard.models.accounts import ApiToken, User, Viewer
from leaderboard.models.boards import Board, Entry
from leaderboard.models.curation import CaseImport, CaseReport
from leaderboard.models.estimates import Breakdown, Slice
from leaderboard.models.history import Attempt, Event
from leaderboard.models.removed import RemovedEntry, RemovedSlice
from leaderboard.models.standings import Standing
from leaderboard.models.submissions import Editor, Output, Submission
from leaderboard.models.uploads import Upload, UploadPart

__all__ = [
    "ApiToken",
    "Attempt",
    "Board",
    "Breakdown",
    "CaseImport",
    "CaseReport",
    "Editor",
    "Entry",
    "Event",
    "Output",
    "RemovedEntry",
    "RemovedSlice",
    "Slice",
    "Standing",
    "Submission",
    "Upload",
    "UploadPart",
    "User",
    "Viewer",
]
