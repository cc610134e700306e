"""`editrank doctor` checks that this machine can run a site or a worker."""

from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser

from editrank.cli.command import add_json_argument
from editrank.cli.printing import fail, print_json, show
from editrank.judges.doctor import Status
from leaderboard.management.base import EditRankCommand
from leaderboard.operations.doctor import diagnose

_MARKS = {Status.OK: "ok", Status.WARNING: "WARNING", Status.FAILED: "FAILED"}


class Command(EditRankCommand):
    help = "Checks this machine before anyone waits on it. It downloads nothing large, and exits with 1 on a failure."

    def needs_database(self, options: dict[str, Any]) -> bool:
        """The database is one of the things to check, so it must not be migrated first."""
        return False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--judge", metavar="J", help="default: the judges of the boards, or else that of new ones")
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        checks = []
        for check in diagnose(options["judge"]):
            checks.append(check)
            if not options["json"]:
                show(f"{_MARKS[check.status]:8} {check.name}: {check.message}")

        failed = [check.name for check in checks if check.status == Status.FAILED]
        if options["json"]:
            print_json({"ok": not failed, "checks": [asdict(check) for check in checks]})
        if failed:
            fail(f"Not ready: {', '.join(failed)}.")
