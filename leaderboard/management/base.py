"""The base of the commands that need the site."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from benchmarks.storage import StorageError
from editrank.cli.command import StoreOnce, refusing
from editrank.errors import RefusalError
from judging.queue.outages import DATABASE_ERRORS, is_outage
from leaderboard.operations.installation import migrate


class EditRankCommand(BaseCommand):
    """The base of our commands. A subclass implements `run`.

    The database is migrated first. A refusal or an outage becomes a plain message and exit status 1.
    """

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def add_base_argument(self, parser: CommandParser, *args: Any, **kwargs: Any) -> None:
        """Django calls this before `add_arguments`, so every flag that names no action gets `StoreOnce`."""
        parser.register("action", None, StoreOnce)
        super().add_base_argument(parser, *args, **kwargs)

    def handle(self, *args: Any, **options: Any) -> None:
        with refusing(options), site_ready(self.needs_database(options)):
            self.run(options)

    def needs_database(self, options: dict[str, Any]) -> bool:
        return True

    def run(self, options: dict[str, Any]) -> None:
        raise NotImplementedError


@contextmanager
def site_ready(with_database: bool) -> Iterator[None]:
    """Migrate the database if it is needed, and turn an outage in the block into a refusal."""
    try:
        if with_database:
            migrate()
        yield
    except RefusalError:
        raise
    except Exception as error:
        if not isinstance(error, StorageError) and not is_outage(error):
            raise
        cause = f"The database cannot be used: {error}" if isinstance(error, DATABASE_ERRORS) else str(error)
        raise RefusalError(cause) from error
