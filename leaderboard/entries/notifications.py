"""The mail about judging. Owners learn how an entry has ended, and admins that a judge is at its cap or has drifted."""

import logging
from collections.abc import Iterable, Mapping
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import send_mail
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from judging.models import DriftWatch, Run, Spending
from judging.queue.processes import wake_workers
from judging.services.metering import judges_at_daily_cap
from leaderboard.accounts.sign_in import must_confirm_email
from leaderboard.models import Entry, User

logger = logging.getLogger(__name__)


def request_due_mail() -> None:
    """Ask a worker to send the mail that is due, if there is any."""
    if _entries_with_mail_due().exists() or _caps_with_mail_due() or _drifts_with_mail_due().exists():
        wake_workers("leaderboard.tasks.send_due_mail")


def send_due_mail() -> None:
    """Send the mail that is due.

    While the mail server is away, the mails wait for the next sweep. If it goes away between two recipients of a
    mail, the first gets it again, so that the second does not miss it.
    """
    _tell_of_ended_entries()
    _tell_of_daily_caps()
    _tell_of_drifts()


def _tell_of_ended_entries() -> None:
    for entry in _entries_with_mail_due().select_related("submission__uploader"):
        # A conditional update claims the mail, so that two workers never both send it.
        entry_row = Entry.objects.filter(pk=entry.pk)
        claimed = entry_row.filter(mail_due=True).update(mail_due=False)
        if not claimed:
            continue

        if not send_to_each("mail/judged.txt", {"entry": entry}, _recipients(entry)):
            entry_row.update(mail_due=True)
            return  # Each further mail would wait for the same server.


def _tell_of_daily_caps() -> None:
    today = timezone.now().date()
    for spending in _caps_with_mail_due():
        spending_row = Spending.objects.filter(pk=spending.pk)
        claimed = spending_row.exclude(admins_told_on=today).update(admins_told_on=today)
        if not claimed:
            continue

        logger.warning("%s has had its %s calls for today, so its work waits.", spending.name, spending.daily_cap)
        if not send_to_each("mail/daily_cap.txt", {"spending": spending}, _admins_addresses()):
            spending_row.update(admins_told_on=None)


def _tell_of_drifts() -> None:
    for watch in _drifts_with_mail_due():
        watch_row = DriftWatch.objects.filter(pk=watch.pk)
        claimed = watch_row.filter(mail_due=True).update(mail_due=False)
        if claimed and not send_to_each("mail/judge_drifted.txt", {"watch": watch}, _admins_addresses()):
            watch_row.update(mail_due=True)


def _drifts_with_mail_due() -> QuerySet[DriftWatch]:
    return DriftWatch.objects.filter(mail_due=True, judge__drifted_at__isnull=False)


def _admins_addresses() -> list[str]:
    admins = User.objects.filter(is_superuser=True, is_active=True).exclude(email="")
    return list(admins.values_list("email", flat=True))


def _caps_with_mail_due() -> list[Spending]:
    """The judges that have used up today's calls, and of which the admins have not been told today."""
    today = timezone.now().date()
    return [spending for spending in judges_at_daily_cap() if spending.calls_today and spending.admins_told_on != today]


def send_to_each(template: str, context: Mapping[str, object], addresses: Iterable[str]) -> bool:
    """Send each recipient a mail of their own, so that nobody learns another's address.

    Return False if it must be tried again later. A mail that the server refuses for good is dropped.
    """
    text = render_to_string(template, {**context, "site": settings.EDITRANK_URL})
    subject, _, body = text.partition("\n")

    for address in addresses:
        try:
            send_mail(f"[EditRank] {subject}", body.lstrip(), None, [address])
        except OSError as error:
            logger.warning('The mail "%s" was not sent: %s', subject, error)
            if not _is_permanent_refusal(error):
                return False
    return True


def _recipients(entry: Entry) -> list[str]:
    """The uploader's address, or that of every owner if the entry has lost its rank to new cases.

    A baseline's owners cannot add outputs to it, so they are not asked to.
    """
    submission = entry.submission
    if entry.owed and not submission.by_organiser:
        return addresses_of(submission.editor.owners.filter(is_active=True))
    return addresses_of([submission.uploader] if submission.uploader else [])


def addresses_of(users: Iterable[User]) -> list[str]:
    """The addresses at which the site may write to these users."""
    return [user.email for user in users if user.email and not must_confirm_email(user)]


def _is_permanent_refusal(error: OSError) -> bool:
    """Whether the mail server has refused this mail for good, so that another try is of no use."""
    if isinstance(error, SMTPRecipientsRefused):
        return True
    return isinstance(error, SMTPDataError) and error.smtp_code >= 500


def _entries_with_mail_due() -> QuerySet[Entry]:
    ended = [Run.State.DONE, Run.State.FAILED]
    return Entry.objects.filter(mail_due=True, run__state__in=ended).for_display()
