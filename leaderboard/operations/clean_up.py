"""Deleting what nothing refers to any more."""

from contextlib import suppress
from datetime import timedelta

from django.core.management import call_command
from django.db.models import QuerySet
from django.utils import timezone

from benchmarks import storage
from benchmarks.models import Asset, Case, Version
from benchmarks.services.assets import delete_unused
from leaderboard.curation.rubric_trials import delete_old_trials
from leaderboard.models import CaseImport, Output, UploadPart
from leaderboard.operations.retention import apply_retention

#: An archive's file that has had no database row for this long was left by a crash. The row is normally written in the
#: same request as the file, and no name is ever used twice.
STRAY_AFTER = timedelta(days=1)


def unused_assets() -> QuerySet[Asset]:
    """The stored pictures and videos that belong to no case and are no output."""
    outputs = Output.objects.exclude(asset=None).values("asset")
    further_pictures = Version.pictures.through.objects.values("asset")
    unused = Asset.objects.exclude(pk__in=Case.objects.values("source")).exclude(pk__in=further_pictures)
    return unused.exclude(pk__in=outputs)


def delete_unused_files() -> None:
    """The hourly clean-up of expired and unused pictures, stray archives and expired sessions."""
    apply_retention()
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
