"""What all of our commands share: a ready data folder, plain refusals, and one JSON object."""

import argparse
import json
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from tqdm import tqdm

from benchmarks.errors import RefusalError
from benchmarks.storage import StorageError
from judging.queue.outages import DATABASE_ERRORS, is_outage
from leaderboard.operations.installation import migrate

logger = logging.getLogger(__name__)

_LOG_SECONDS = 15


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

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            if self.needs_database(options):
                migrate()
            self.run(options)
        except RefusalError as error:
            self._refuse(error, options)
        except Exception as error:
            if not isinstance(error, StorageError) and not is_outage(error):
                raise
            cause = f"The database cannot be used: {error}" if isinstance(error, DATABASE_ERRORS) else str(error)
            self._refuse(RefusalError(cause), options)

    def _refuse(self, error: RefusalError, options: dict[str, Any]) -> None:
        if options.get("json"):
            self.print_json(self.refusal_json(error))
        self.fail(str(error))

    def needs_database(self, options: dict[str, Any]) -> bool:
        return True

    def run(self, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def refusal_json(self, error: RefusalError) -> dict[str, Any]:
        return {"ok": False, "error": str(error)}

    def print_json(self, value: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(value, indent=2, allow_nan=False))

    def fail(self, message: str, status: int = 1) -> None:
        self.stderr.write(message)
        sys.exit(status)


def add_outputs_arguments(parser: CommandParser) -> None:
    parser.add_argument(
        "outputs",
        type=Path,
        metavar="OUTPUTS",
        help="a zip, tar.gz or folder with one model or several, or a JSON list",
    )
    parser.add_argument("--benchmark", required=True, metavar="S", help="the benchmark's slug")
    parser.add_argument("--language", metavar="L", help="for a benchmark in several languages (default: en)")
    add_json_argument(parser)


def add_json_argument(parser: CommandParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def positive(text: str) -> int:
    """The argparse type of a whole number above 0."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


@contextmanager
def stage_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Give a function that shows the progress of named stages on standard error.

    A terminal gets a bar. A log file gets a line every few seconds.
    """
    with tqdm(disable=None, leave=False) as bar:
        current = ""
        logged = time.monotonic()

        def show(stage: str, done: int, total: int) -> None:
            nonlocal current, logged
            if bar.disable:
                if time.monotonic() > logged + _LOG_SECONDS:
                    logger.info("%s: %s of %s", stage, done, total)
                    logged = time.monotonic()
                return
            if stage != current:
                current = stage
                bar.desc = stage
                bar.reset(total)
            bar.total = total
            bar.update(done - bar.n)

        yield show


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Like `stage_bars`, for work that has a single stage."""
    with stage_bars() as show:
        yield partial(show, label)
