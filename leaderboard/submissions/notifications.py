"""The mail that tells people that an entry is judged, has failed, or needs new outputs."""

import logging
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import send_mail
from django.db.models import QuerySet
from django.template.loader import render_to_string

from judging.models import Run
from judging.queue.messages import wake_workers
from leaderboard.accounts.email_confirmation import must_confirm_email
from leaderboard.models import Entry, User

logger = logging.getLogger(__name__)


def request_due_mail() -> None:
    """Ask a worker to send the mail that is due, if there is any."""
    if _entries_with_mail_due().exists():
        wake_workers("leaderboard.tasks.send_due_mail")


def send_due_mail() -> None:
    """Send the mail about each entry whose judging has ended.

    While the mail server is away, the mails wait for the next sweep. If it goes away between two owners of an
    entry, the first owner gets that mail again, so that the second does not miss it.
    """
    for entry in _entries_with_mail_due().select_related("submission__uploader"):
        # A conditional update claims the mail, so that two workers never both send it.
        entry_row = Entry.objects.filter(pk=entry.pk)
        claimed = entry_row.filter(mail_due=True).update(mail_due=False)
        if not claimed:
            continue

        if not _send_mail_about(entry):
            entry_row.update(mail_due=True)
            return  # Each further mail would wait for the same server.


def _send_mail_about(entry: Entry) -> bool:
    """Send each recipient a mail of their own, so that nobody learns another's address.

    Return False if it must be tried again later. A mail that the server refuses for good is dropped.
    """
    text = render_to_string("mail/judged.txt", {"entry": entry, "site": settings.EDITRANK_URL})
    subject, _, body = text.partition("\n")

    for address in _recipients(entry):
        try:
            send_mail(f"[EditRank] {subject}", body.lstrip(), None, [address])
        except OSError as error:
            logger.warning("The mail about %s was not sent: %s", entry, error)
            if not is_permanent_refusal(error):
                return False
    return True


def _recipients(entry: Entry) -> list[str]:
    """The uploader's address, or that of every owner if the entry has lost its rank to new cases."""
    submission = entry.submission
    users: list[User] = []
    if entry.owed:
        users.extend(submission.editor.owners.filter(is_active=True))
    elif submission.uploader:
        users.append(submission.uploader)

    return [user.email for user in users if user.email and not must_confirm_email(user)]


def is_permanent_refusal(error: OSError) -> bool:
    """Whether the mail server has refused this mail for good, so that another try is of no use."""
    if isinstance(error, SMTPRecipientsRefused):
        return True
    return isinstance(error, SMTPDataError) and error.smtp_code >= 500


def _entries_with_mail_due() -> QuerySet[Entry]:
    ended = [Run.State.DONE, Run.State.FAILED]
    return Entry.objects.filter(mail_due=True, run__state__in=ended).for_display()
