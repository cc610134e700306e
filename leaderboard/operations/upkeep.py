"""The site's periodic work: the sweep, the hourly clean-up, and the retention period.

Where the operator has set a retention period, the pictures of old entries that no board ranks are deleted. The owners
first get a notice. Scores, standings and past ranks all stay.
"""

from contextlib import suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from benchmarks import storage
from benchmarks.models import Asset, Case, Version
from benchmarks.services.assets import delete_unused
from editrank.errors import RefusalError
from judging.models import Run
from judging.queue.remote import sweep_remote_leases
from judging.queue.worker import sweep_runs
from leaderboard.boards.entries import lock_submission
from leaderboard.boards.second_judges import request_second_opinions
from leaderboard.challenges.final_results import request_queueing
from leaderboard.curation.case_imports import sweep_imports
from leaderboard.curation.freezing import request_carry_over
from leaderboard.curation.rubric_trials import delete_old_trials
from leaderboard.entries.notifications import addresses_of, request_due_mail, send_to_each
from leaderboard.entries.overlaps import request_comparison
from leaderboard.models import Board, CaseImport, Output, Submission, UploadPart
from leaderboard.models.boards import mark_boards_changed
from leaderboard.standings.contenders import ranked_publications
from leaderboard.uploads.worker import sweep_uploads

#: An archive's file that has had no database row for this long was left by a crash. The row is normally written in the
#: same request as the file, and no name is ever used twice.
STRAY_AFTER = timedelta(days=1)
#: The time between the notice and the deletion.
NOTICE = timedelta(days=14)


def sweep() -> None:
    """Pick up whatever a killed worker or a lost message left behind."""
    sweep_remote_leases()
    sweep_runs()
    sweep_uploads()
    sweep_imports()
    request_carry_over()
    request_second_opinions()
    request_queueing()
    request_comparison()
    request_due_mail()


def unused_assets() -> QuerySet[Asset]:
    """The stored pictures and videos that belong to no case and are no output."""
    outputs = Output.objects.exclude(asset=None).values("asset")
    further_pictures = Version.pictures.through.objects.values("asset")
    unused = Asset.objects.exclude(pk__in=Case.objects.values("source")).exclude(pk__in=further_pictures)
    return unused.exclude(pk__in=outputs)


def delete_unused_files() -> None:
    """The hourly clean-up of expired and unused pictures, stray archives and expired sessions."""
    _apply_retention()
    delete_old_trials()
    delete_unused(unused_assets())

    # List the files before reading the rows, so that a file that arrives in between is not taken for a stray.
    stored = {*storage.names_in(storage.UPLOADS), *storage.names_in(storage.IMPORTS)}
    for name in stored - waiting_archives():
        with suppress(storage.MissingFileError):
            if storage.written_at(name) < timezone.now() - STRAY_AFTER:
                storage.delete(name)

    call_command("clearsessions")


def waiting_archives() -> set[str]:
    """The names of the stored files that an upload or an import still needs."""
    unread = CaseImport.objects.filter(state__in=[CaseImport.State.READING, CaseImport.State.FAILED])
    zips = (job.archive_name for job in unread.exclude(benchmark=None).only("pk"))
    return {*UploadPart.objects.values_list("name", flat=True), *zips}


def _apply_retention() -> None:
    """Give the notices that are due, take back those that no longer apply, and delete what has had its notice."""
    now = timezone.now()
    expiring = _expiring(now)
    Submission.objects.exclude(pictures_expire_at=None).exclude(pk__in=expiring).update(pictures_expire_at=None)

    for submission in expiring.filter(pictures_expire_at__lte=now):
        _delete_pictures(submission, now)

    for submission in expiring.filter(pictures_expire_at=None):
        if not _give_notice(submission, now + NOTICE):
            return  # Each further mail would wait for the same server.


def _expiring(now: datetime, among: QuerySet[Submission] | None = None) -> QuerySet[Submission]:
    """The private and the superseded submissions that nothing has happened to for the retention period."""
    if not settings.EDITRANK_RETENTION_DAYS:
        return Submission.objects.none()

    submissions = Submission.objects.all() if among is None else among
    cutoff = now - timedelta(days=settings.EDITRANK_RETENTION_DAYS)
    left_alone = (
        submissions.filter(created_at__lt=cutoff, pictures_deleted=False, editor__is_example=False)
        .exclude(events__created_at__gte=cutoff)
        .exclude(additions__created_at__gte=cutoff)
        .exclude(entries__run__state=Run.State.OPEN)
    )
    # Reviewers may still be looking at an entry, and an admin's decision may need its evidence.
    unneeded = left_alone.filter(review_key=None, hidden=False)
    # Any of a team's entries may still be chosen for the final results.
    unneeded = unneeded.filter(Q(team=None) | Q(team__challenge__revealed_at__isnull=False))

    later_publications = Submission.objects.published().filter(
        editor=OuterRef("editor"),
        version__benchmark=OuterRef("version__benchmark"),
        language=OuterRef("language"),
        published_at__gt=OuterRef("published_at"),
    )
    private = unneeded.filter(published_at=None)
    superseded = unneeded.filter(Exists(later_publications))

    # An earlier version's board may still rank an old one.
    boards = Board.objects.filter(entries__submission__in=superseded).exclude(state=Board.State.RETIRED).distinct()
    ranked = ranked_publications({board.pk: None for board in boards})
    ranked_ids = {publication.entry.submission_id for on_board in ranked.values() for publication in on_board}
    return private | superseded.exclude(pk__in=ranked_ids)


def _give_notice(submission: Submission, expire_at: datetime) -> bool:
    """Tell each owner, and start the notice period. Return False if the mail server is away, which starts none."""
    context = {"submission": submission, "entry": submission.entries.order_by("pk").last(), "expire_at": expire_at}
    addresses = addresses_of(submission.editor.owners.filter(is_active=True))
    if not send_to_each("mail/pictures_expire.txt", context, addresses):
        return False

    Submission.objects.filter(pk=submission.pk).update(pictures_expire_at=expire_at)
    return True


@transaction.atomic
def _delete_pictures(submission: Submission, now: datetime) -> None:
    """Let go of the files. The clean-up then deletes those that nothing else uses."""
    try:
        lock_submission(submission)
    except RefusalError:  # It has been deleted.
        return

    # Its owner may have published it since it was listed.
    itself = Submission.objects.filter(pk=submission.pk)
    if not _expiring(now, itself).exists():
        return

    submission.outputs.exclude(asset=None).update(asset=None, problem="was deleted after the retention period")
    itself.update(pictures_deleted=True, pictures_expire_at=None)
    mark_boards_changed(entries__submission=submission)
