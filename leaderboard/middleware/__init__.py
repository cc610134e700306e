"""The site's own middleware, under the names that the settings list."""

from leaderboard.middleware.cross_origin import allow_public_reads
from leaderboard.middleware.errors import AnswerErrors
from leaderboard.middleware.request_size import limit_request_size
from leaderboard.middleware.responses import CompressText, keep_from_shared_caches
from leaderboard.middleware.timing import log_requests

__all__ = [
    "AnswerErrors",
    "CompressText",
    "allow_public_reads",
    "keep_from_shared_caches",
    "limit_request_size",
    "log_requests",
]
