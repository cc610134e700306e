"""Names that live in `accounts.email_confirmation` and `submissions.notifications`."""

from leaderboard.accounts.email_confirmation import email_is_confirmed as email_is_confirmed  # REEXPORT
from leaderboard.accounts.email_confirmation import must_confirm_email as must_confirm_email  # REEXPORT
from leaderboard.accounts.email_confirmation import require_confirmed_email as require_confirmed_email  # REEXPORT
from leaderboard.submissions.notifications import request_due_mail as request_due_mail  # REEXPORT
from leaderboard.submissions.notifications import send_due_mail as send_due_mail  # REEXPORT
