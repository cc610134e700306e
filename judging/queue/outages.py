"""Recognising outages, and waiting for them to end.

An outage means that the database, Redis or the storage is unreachable or full. It is no fault of the work that meets
it, so the work waits and uses up no attempt.
"""

import errno
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import InterfaceError, OperationalError, connection
from redis import RedisError

from benchmarks.services.assets import check_storage
from benchmarks.storage import NotWrittenError, StorageError
from judging.queue import policy

logger = logging.getLogger(__name__)

#: Besides a lost connection, these cover a deadlock, a lock that timed out, and a full disk.
DATABASE_ERRORS = (InterfaceError, OperationalError)


class OutageError(Exception):
    """Raised in place of an error that was recognised as an outage.

    Recognising one can mean probing the storage, and the outage may be over by the time that a caller probes again.
    """


def is_outage(error: BaseException) -> bool:
    """Say whether the error comes from a service that is unreachable or full."""
    if isinstance(error, (*DATABASE_ERRORS, OutageError, NotWrittenError, RedisError)):
        return True

    if isinstance(error, StorageError) and _whole_storage_failed(error):
        return True

    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _whole_storage_failed(error: StorageError) -> bool:
    """Tell an outage of the storage from one bad file among good ones, which must not hold up the queue."""
    if isinstance(error.__cause__, OSError) and is_outage(error.__cause__):
        return True

    try:
        check_storage()
    except (StorageError, *DATABASE_ERRORS):
        return True
    return False


@contextmanager
def recognising_outages() -> Iterator[None]:
    """Raise an outage in the block as `OutageError`, and any other error as it is."""
    try:
        yield
    except Exception as error:
        if is_outage(error):
            raise OutageError(str(error)) from error
        raise


@contextmanager
def ignoring_outages(what: str) -> Iterator[None]:
    """Log an outage in the block and carry on. Use it around work that will be started again anyway.

    `what` names the work in the log.
    """
    try:
        yield
    except Exception as error:
        if not is_outage(error):
            raise
        logger.warning("%s must wait: %s", what, error)
        connection.close()  # the next query then connects afresh


def retry_during_outage(write: Callable[[], object]) -> None:
    """Call `write` until it gets through, which means that it must be safe to repeat.

    If the outage lasts for two leases, its error is raised.
    """
    deadline = time.monotonic() + 2 * policy.lease().total_seconds()
    while time.monotonic() < deadline:
        with ignoring_outages("A write"):
            write()
            return
        time.sleep(policy.heartbeat().total_seconds())

    write()
