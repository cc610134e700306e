"""The site's background work, done in the test's own process."""

import posixpath
from datetime import timedelta
from functools import cache

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.utils import timezone

from benchmarks.services.imports import import_source
from editrank.progress import no_progress
from judging.models import Job, Judge, Worker
from judging.queue import processes
from judging.queue.processes import queue_name
from leaderboard.models import CaseImport, Entry, Submission, Upload
from leaderboard.operations.upkeep import sweep
from leaderboard.project.celery import app as celery_app
from leaderboard.uploads import receiving
from tests.support.files import zipped


def messages(queue):
    """Takes the messages off the real broker."""
    with celery_app.connection_for_read() as connection:
        channel = connection.default_channel
        names = [queue_name(judge.pk) for judge in Judge.objects.all()] if queue == "judge" else [queue]
        while message := next(filter(None, (channel.basic_get(name, no_ack=True) for name in names)), None):
            yield message.headers["task"], message.decode()[0]


@cache
def find_tasks():
    """Once is enough, and each time Celery runs all of Django's checks."""
    celery_app.loader.import_default_modules()


def drain(*queues):
    """Runs what was sent, and only that, as the workers would."""
    find_tasks()
    for queue in queues or ("curation", "intake", "judge"):
        for task, arguments in messages(queue):
            celery_app.tasks[task](*arguments)


def later(seconds=3600):
    """Lets leases and delays run out, then sweeps, with this process as the judge worker."""
    for model, field in (
        (Job, "available_at"),
        (Upload, "available_at"),
        (CaseImport, "available_at"),
        (Worker, "seen_at"),
    ):
        model.objects.update(**{field: F(field) - timedelta(seconds=seconds)})
    processes._looked_at.clear()
    processes.announce("judge")
    sweep()


def exhaust():
    for _ in range(4):
        drain()
        later()


def as_file(content, name="outputs.zip"):
    return SimpleUploadedFile(name, zipped(content) if isinstance(content, dict) else content)


def checked(user, board, files):
    upload = receiving.receive(user, board, as_file(files))
    drain("intake")
    upload.refresh_from_db()
    return upload


def queued(user, board, files, *, private=False):
    """Unless it is private, it is published before it has scores, as the site's examples are."""
    upload = checked(user, board, files)
    receiving.confirm(upload, {model.name: model.name for model in upload.report.models})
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


def stored_files(folder=""):
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return set()
    return {posixpath.join(folder, name) for name in files}.union(
        *(stored_files(posixpath.join(folder, name)) for name in folders)
    )


def imported(folder, language="en", **options):
    """The board of the benchmark that the folder holds."""
    [one] = import_source(str(folder), no_progress, **options)
    return one.version.boards.get(language=language)
