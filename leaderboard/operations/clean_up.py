"""Deleting what nothing refers to any more."""

from contextlib import suppress
from datetime import timedelta

from django.core.management import call_command
from django.db.models import QuerySet
from django.utils import timezone

from benchmarks import storage
from benchmarks.models import Asset, Case
from benchmarks.services.assets import delete_unused
from leaderboard.models import CaseImport, Output, UploadPart

#: A piece's row follows its file within a request, and its name is never used again.
STRAY_AFTER = timedelta(days=1)


def unused_assets() -> QuerySet[Asset]:
    outputs = Output.objects.exclude(asset=None).values("asset")
    return Asset.objects.exclude(pk__in=Case.objects.values("source")).exclude(pk__in=outputs)


def delete_unused_files() -> None:
    delete_unused(unused_assets())
    stored = {*storage.names_in(storage.UPLOADS), *storage.names_in(storage.IMPORTS)}  # before the rows are read
    for name in stored - waiting_archives():
        with suppress(storage.MissingFileError):
            if storage.written_at(name) < timezone.now() - STRAY_AFTER:
                storage.delete(name)
    call_command("clearsessions")


def waiting_archives() -> set[str]:
    unread = CaseImport.objects.filter(state__in=[CaseImport.State.READING, CaseImport.State.FAILED])
    zips = (job.archive_name for job in unread.exclude(benchmark=None).only("pk"))
    return {*UploadPart.objects.values_list("name", flat=True), *zips}
