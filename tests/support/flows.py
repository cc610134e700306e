"""The site's background work, done in the test's own process."""

from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.utils import timezone

from benchmarks.hub import quiet
from benchmarks.services.imports import import_source
from editrank import celery_app
from judging.models import Job, Worker
from leaderboard.models import CaseImport, Entry, Submission, Upload
from leaderboard.services import uploads
from leaderboard.services.sweep import sweep
from tests.support.files import zipped


def messages(queue):
    """Takes the messages off the real broker."""
    with celery_app.connection_for_read() as connection:
        channel = connection.default_channel
        while message := channel.basic_get(queue, no_ack=True):
            yield message.headers["task"], message.decode()[0]


def drain(*queues):
    """Runs what was sent, and only that, as the workers would."""
    celery_app.loader.import_default_modules()
    for queue in queues or ("curation", "intake", "judge"):
        for task, arguments in messages(queue):
            celery_app.tasks[task](*arguments)


def later(seconds=3600):
    """Lets leases and delays run out, then sweeps."""
    for model, field in (
        (Job, "available_at"),
        (Upload, "available_at"),
        (CaseImport, "available_at"),
        (Worker, "seen_at"),
    ):
        model.objects.update(**{field: F(field) - timedelta(seconds=seconds)})
    sweep()


def exhaust():
    for _ in range(4):
        drain()
        later()


def as_file(content, name="outputs.zip"):
    return SimpleUploadedFile(name, zipped(content) if isinstance(content, dict) else content)


def checked(user, board, files):
    upload = uploads.receive(user, board, as_file(files))
    drain("intake")
    upload.refresh_from_db()
    return upload


def queued(user, board, files, *, private=False):
    """Unless it is private, it is published before it has scores, as the site's examples are."""
    upload = checked(user, board, files)
    uploads.confirm(upload, {model.name: model.name for model in upload.report.models})
    drain("intake")
    if not private:
        for submission in Submission.objects.filter(upload=upload):
            submission.published_at, submission.rewritten, submission.trained_on = timezone.now(), False, False
            submission.save()
    return Entry.objects.filter(submission__upload=upload).earliest("pk")


def judged(user, board, files, *, private=False):
    entry = queued(user, board, files, private=private)
    drain()
    return fresh(entry)


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def stored_files(settings):
    return {path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()}


def imported(folder, language="en", **options):
    """The board of the benchmark that the folder holds."""
    [one] = import_source(str(folder), quiet, **options)
    return one.version.boards.get(language=language)
