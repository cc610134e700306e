"""Checks of everything that a site or a worker on this machine depends on."""

import io
import secrets
from collections.abc import Iterator

from celery import current_app
from django.conf import settings
from django.core import mail
from django.db import DatabaseError, connection

from benchmarks import storage
from benchmarks.services.assets import check_storage
from editrank.errors import RefusalError
from editrank.judges import default_judge, get_judge
from editrank.judges.doctor import Check, Status, check_judges, free_bytes
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.protocols.base import Protocol
from judging.models import Presence, WorkerToken
from judging.services.judges import backend_options, configured_spec, default_judge_name
from leaderboard.accounts.sign_in import sends_mail
from leaderboard.operations import status
from leaderboard.operations.installation import pending_migrations

#: With less than this, in bytes, the database itself may soon be unable to write.
MIN_FREE_BYTES = 500_000_000


def diagnose(judge: str | None = None) -> Iterator[Check]:
    """Run every check, and yield each result as it comes.

    Unless a judge is named, those are checked that this machine's worker would be asked to run.
    """
    database, is_current = _check_database()
    try:
        wanted = _uses_of(judge) if judge else _judges_in_use(is_current)
    except RefusalError as error:
        yield Check("judge", Status.FAILED, str(error))
    else:
        yield from check_judges(wanted, backend_options())
    if not status.has_own_judge() and not judge:
        yield _check_judge_of_new_boards()
        if database.status != Status.FAILED:
            yield _check_workers(is_current)
    if is_current:
        yield from _check_drift()
    yield _check_disk()
    yield database
    yield _check_broker()
    yield _check_storage(is_current)
    yield _check_mail()


def _uses_of(name: str) -> list[tuple[str, Protocol]]:
    """Pair a judge with each protocol that it names, since it may work differently under each."""
    kind = get_judge(name, backend_options())
    return [(name, get_protocol(key)) for key in sorted(kind.protocols or [DEFAULT_PROTOCOL])]


def _judges_in_use(database_is_current: bool) -> list[tuple[str, Protocol]]:
    """The worker's configured judges, or else those of the boards, or else the judge that a new board would get."""
    names = settings.EDITRANK_WORKER_JUDGES

    if not names and database_is_current:
        judges = [queue.judge for queue in status.judge_queues()]
        if judges:
            return list(dict.fromkeys((judge.name, judge.standard_protocol) for judge in judges))

    if not names:
        names = settings.EDITRANK_JUDGE.replace(",", " ").split()
    if not names:
        names = [default_judge(get_protocol(DEFAULT_PROTOCOL))]

    uses = []
    for name in names:
        if name != "none":
            uses += _uses_of(name)
    return uses


def _check_judge_of_new_boards() -> Check:
    """A server that judges nothing still chooses each board's judge, and needs its settings for the fingerprint."""
    try:
        name = default_judge_name(get_protocol(DEFAULT_PROTOCOL))
        configured_spec(name)
    except RefusalError as error:
        return Check("judge", Status.FAILED, str(error))

    if not settings.EDITRANK_JUDGE:
        advice = "To suit the workers, name the judges in EDITRANK_JUDGE, such as unieditbench-4b,qwen3-vl-4b."
        return Check("judge", Status.WARNING, f"New boards get {name}, which suits this machine. {advice}")
    return Check("judge", Status.OK, f"New boards get {name}. This machine runs no judge, and needs no GPU or weights.")


def _check_workers(database_is_current: bool) -> Check:
    running = status.running_processes()[Presence.Kind.JUDGE] if database_is_current else 0
    if running:
        stalled = ", ".join(judge.full_name for judge in status.stalled_judges())
        if stalled:
            advice = "The admin's page of workers says why. To add one, run `editrank add_worker NAME`."
            return Check("workers", Status.WARNING, f"Work waits for {stalled}, which no worker takes. {advice}")
        return Check("workers", Status.OK, f"Judge workers on other machines: {running}.")

    advice = "Run `editrank add_worker NAME`, and paste what it prints on a machine that can judge."
    if database_is_current and (tokens := WorkerToken.objects.valid().order_by("name")):
        advice = f"Start one that has a token ({', '.join(map(str, tokens))}), or run `editrank add_worker NAME`."
    return Check("workers", Status.WARNING, f"No judge worker is running, so uploads wait. {advice}")


def _check_drift() -> Iterator[Check]:
    for judge in status.drifted_judges():
        finding = f"{judge.full_name} has been stopped, so its work waits. {judge.watch.finding}"
        yield Check("drift", Status.WARNING, f"{finding} The admin's first page offers a new board.")


def _check_disk() -> Check:
    free = free_bytes(settings.EDITRANK_DATA)
    finding = f"{settings.EDITRANK_DATA} has {free / 1e9:,.1f} GB free."
    advice = "Make room, or set EDITRANK_DATA to a folder on a larger disk."
    if free < MIN_FREE_BYTES:
        return Check("disk", Status.FAILED, f"{finding} {advice}")
    if free < 2e6 * settings.EDITRANK_MAX_UPLOAD_MB:  # an archive is kept until its pictures are stored
        return Check("disk", Status.WARNING, f"{finding} The largest upload would not fit. {advice}")
    return Check("disk", Status.OK, finding)


def _check_database() -> tuple[Check, bool]:
    """Check the database. The second result says whether its tables are those of this release."""
    try:
        pending = pending_migrations()
    except RefusalError as error:
        return Check("database", Status.FAILED, str(error)), False
    except DatabaseError as error:
        variable = "EDITRANK_DATA" if connection.vendor == "sqlite" else "DATABASE_URL, and that the server is running"
        return Check("database", Status.FAILED, f"It cannot be used ({_first_line(error)}). Check {variable}."), False
    note = " The next command will create or update its tables." if pending else ""
    return Check("database", Status.OK, f"{connection.display_name} answers.{note}"), not pending


def _check_broker() -> Check:
    try:
        status.ping_broker()
    except Exception as error:  # each transport has errors of its own
        advice = "Check CELERY_BROKER_URL, and that Redis is running."
        return Check("broker", Status.FAILED, f"It cannot be reached ({_first_line(error)}). {advice}")
    if str(current_app.conf.broker_url).startswith("redis"):
        return Check("broker", Status.OK, "Redis answers.")
    return Check("broker", Status.OK, "Messages go through the data folder.")


def _check_storage(database_is_current: bool) -> Check:
    name = f"doctor-{secrets.token_hex(8)}"
    try:
        if database_is_current:
            check_storage()
        storage.save(name, io.BytesIO(b"test"))
        with storage.open_file(name) as file:
            file.read()
        storage.delete(name)
    except storage.StorageError as error:
        advice = "Check the rights of EDITRANK_DATA, or for a bucket the variables EDITRANK_S3_* and AWS_*."
        return Check("storage", Status.FAILED, f"{error} {advice}")
    return Check("storage", Status.OK, "A test file was written, read and deleted.")


def _check_mail() -> Check:
    """Sign in to the mail server, without sending anything."""
    if not sends_mail():
        is_public = settings.EDITRANK_URL.startswith("https://")
        finding = "Mail is only printed, so nobody can reset a password. Set EDITRANK_MAIL_URL to send it."
        return Check("mail", Status.WARNING if is_public else Status.OK, finding)
    try:
        with mail.get_connection():
            return Check("mail", Status.OK, "The mail server accepts our connection.")
    except OSError as error:  # smtplib's errors are among these
        return Check(
            "mail", Status.FAILED, f"The server cannot be used ({_first_line(error)}). Check EDITRANK_MAIL_URL."
        )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
