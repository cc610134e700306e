"""The leaderboard's database tables."""

from leaderboard.models.accounts import ApiToken, User, Viewer
from leaderboard.models.boards import Board, Entry, PastDetails, RemovedEntry, RemovedSlice
from leaderboard.models.challenges import Challenge, Team, TeamMember
from leaderboard.models.curation import CaseImport, CaseReport, RubricTrial
from leaderboard.models.invitations import Invitation
from leaderboard.models.peoples_order import PeoplesOrder
from leaderboard.models.standings import Breakdown, FirstOpinion, Slice, Standing
from leaderboard.models.submissions import Attempt, Claim, Editor, Event, Output, Overlap, Submission
from leaderboard.models.uploads import Upload, UploadPart

__all__ = [
    "ApiToken",
    "Attempt",
    "Board",
    "Breakdown",
    "CaseImport",
    "CaseReport",
    "Challenge",
    "Claim",
    "Editor",
    "Entry",
    "Event",
    "FirstOpinion",
    "Invitation",
    "Output",
    "Overlap",
    "PastDetails",
    "PeoplesOrder",
    "RemovedEntry",
    "RemovedSlice",
    "RubricTrial",
    "Slice",
    "Standing",
    "Submission",
    "Team",
    "TeamMember",
    "Upload",
    "UploadPart",
    "User",
    "Viewer",
]
