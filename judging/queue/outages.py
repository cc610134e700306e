"""Telling a service that is away or full from a fault of the work. Work waits the first out, and spends no attempt."""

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

#: Also a deadlock, a lock that was not given in time, and a full disk.
DATABASE_ERRORS = (InterfaceError, OperationalError)


class OutageError(Exception):
    """Stands for an error that was found to be an outage, which may be over by the time that anyone asks again."""


def is_outage(error: BaseException) -> bool:
    if isinstance(error, (*DATABASE_ERRORS, OutageError, NotWrittenError, RedisError)):
        return True
    if isinstance(error, StorageError):  # one bad file among good ones must not hold up the queue
        if isinstance(error.__cause__, OSError) and is_outage(error.__cause__):
            return True
        try:
            check_storage()
        except (StorageError, *DATABASE_ERRORS):
            return True
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def ignoring_outages(what: str) -> Iterator[None]:
    """Around work that will be started again anyway."""
    try:
        yield
    except Exception as error:
        if not is_outage(error):
            raise
        logger.warning("%s must wait: %s", what, error)
        connection.close()


def retry_during_outage(write: Callable[[], object]) -> None:
    """Repeats a write, which must be safe to repeat, while the database is away. It gives up after two leases."""
    deadline = time.monotonic() + 2 * policy.lease().total_seconds()
    while time.monotonic() < deadline:
        with ignoring_outages("A write"):
            write()
            return
        time.sleep(policy.heartbeat().total_seconds())
    write()
