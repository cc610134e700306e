"""What all of our commands share: a ready data folder, plain refusals, and one JSON object."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from benchmarks.storage import StorageError
from editrank.errors import RefusalError
from editrank.judges.variables import warn_of_unknown
from judging.queue.outages import DATABASE_ERRORS, is_outage
from leaderboard.operations.installation import migrate


class StoreOnce(argparse.Action):
    """Store a flag's value, and refuse a second one. Left to itself, argparse keeps the last without a word."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        given = vars(namespace).setdefault("given_values", {})
        earlier = given.setdefault(self.dest, values)
        if earlier != values:
            parser.error(f"{flag} takes one value, and was given both '{earlier}' and '{values}'.")
        setattr(namespace, self.dest, values)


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
        warn_of_unknown(settings.EDITRANK_BACKEND_OPTIONS)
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


def add_outputs_arguments(parser: CommandParser, benchmark_help: str = "the benchmark's slug") -> None:
    parser.add_argument(
        "outputs",
        type=Path,
        metavar="OUTPUTS",
        help="a zip, tar.gz or folder with one model or several, or a JSON list",
    )
    parser.add_argument("--benchmark", required=True, metavar="S", help=benchmark_help)
    parser.add_argument("--language", metavar="L", help="for a benchmark in several languages (default: en)")
    add_json_argument(parser)


def add_json_argument(parser: CommandParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def positive(text: str) -> int:
    """The argparse type of a whole number above 0."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)
