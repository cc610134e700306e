"""Whether a person can be reached, and the mail that tells them that their entry is judged."""

import logging
from smtplib import SMTPDataError, SMTPRecipientsRefused

from allauth.account.models import EmailAddress
from django.conf import settings
from django.core.mail import send_mail
from django.db.models import QuerySet
from django.template.loader import render_to_string

from benchmarks.errors import RefusalError
from judging.models import Run
from judging.queue.messages import wake_workers
from leaderboard.models import Entry, User

logger = logging.getLogger(__name__)


def email_is_confirmed(user: User) -> bool:
    return bool(EmailAddress.objects.filter(user=user, verified=True).exists())


def must_confirm_email(user: User) -> bool:
    return settings.EDITRANK_EMAIL_CHECK and not user.is_staff and not email_is_confirmed(user)


def require_confirmed_email(user: User) -> None:
    if must_confirm_email(user):
        raise RefusalError(
            "Confirm your email address first, with the link that was sent to it. Your account page can send another."
        )


def request_due_mail() -> None:
    if _due().exists():
        wake_workers("leaderboard.tasks.send_due_mail")


def send_due_mail() -> None:
    """While the mail server is away, the mails wait for the next sweep. One that it refuses for good is dropped."""
    for entry in _due().select_related("submission__uploader"):
        row = Entry.objects.filter(pk=entry.pk)
        if not row.filter(mail_due=True).update(mail_due=False):
            continue
        text = render_to_string("mail/judged.txt", {"entry": entry, "site": settings.EDITRANK_URL})
        subject, _, body = text.partition("\n")
        try:
            send_mail(f"[EditRank] {subject}", body.lstrip(), None, _recipients(entry))
        except OSError as error:
            logger.warning("The mail about %s was not sent: %s", entry, error)
            if not _is_final(error):
                row.update(mail_due=True)
                return  # each further mail would wait for the same server


def _recipients(entry: Entry) -> list[str]:
    """Its uploader. Every owner hears of an entry that has lost its rank to new cases."""
    submission = entry.submission
    people = submission.editor.owners.filter(is_active=True) if entry.owed else [submission.uploader]
    return [person.email for person in people if person and person.email and not must_confirm_email(person)]


def _is_final(error: OSError) -> bool:
    return isinstance(error, SMTPRecipientsRefused) or (isinstance(error, SMTPDataError) and error.smtp_code >= 500)


def _due() -> QuerySet[Entry]:
    return Entry.objects.filter(mail_due=True, run__state__in=[Run.State.DONE, Run.State.FAILED]).for_display()
