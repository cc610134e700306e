"""The commands of a site's operator: doctor, add_user, backup and restore."""

from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from editrank.cli.command import Command, add_json_argument
from editrank.cli.printing import fail, print_json, say, show
from editrank.judges.doctor import Status
from editrank.progress import stage_bars
from leaderboard.accounts.tokens import add_user
from leaderboard.management.host import SiteCommand
from leaderboard.operations.backup import back_up, restore
from leaderboard.operations.doctor import diagnose

_MARKS = {Status.OK: "ok", Status.WARNING: "WARNING", Status.FAILED: "FAILED"}


class DoctorCommand(Command):
    """The database is one of the things to check, so it is not migrated first."""

    help = "Checks this machine before anyone waits on it. It downloads nothing large, and exits with 1 on a failure."

    def add_arguments(self, parser: ArgumentParser) -> None:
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


class AddUserCommand(SiteCommand):
    help = "Makes a user if there is none of that name, and prints a new API token for them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("username", metavar="NAME")
        add("--email", default="", metavar="E", help="their address, which counts as confirmed")
        add("--password", action="store_true", help="also make a password, for the browser")
        add("--may-host", action="store_true", help="let them start benchmarks of their own")
        add("--organises", action="append", default=[], metavar="S", help="make them an organiser of S (repeatable)")
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        account = add_user(
            options["username"],
            options["email"],
            with_password=options["password"],
            may_host=options["may_host"],
            organises=options["organises"],
        )

        if options["password"] and not account.created:
            say(f"{account.username} keeps their password. To set another: editrank changepassword {account.username}")

        if options["json"]:
            print_json({"ok": True, **vars(account)})
            return

        show(f"{'Made' if account.created else 'Found'} the user {account.username}.")
        if account.password:
            show(f"Password: {account.password}")
        show(f"export EDITRANK_TOKEN={account.token}")


class BackupCommand(SiteCommand):
    help = "Copies the database and the files into a folder, while the site runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER", help="a new one, or an earlier backup to update")

    def run(self, options: dict[str, Any]) -> None:
        with stage_bars() as progress:
            manifest = back_up(options["folder"], progress)
        size = sum(size for size, _ in manifest.contents.values())
        show(f"{options['folder']} holds the site: {len(manifest.contents):,} files, {size / 1e6:,.1f} MB.")
        missing = manifest.missing
        if missing:
            fail(f"The storage lacks {len(missing):,} of the site's files, such as {missing[0]}. The rest is saved.")


class RestoreCommand(Command):
    """The database must get the backup's schema first, and is migrated afterwards."""

    help = "Fills an empty site from a backup, whichever database and storage that was made of."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER")

    def run(self, options: dict[str, Any]) -> None:
        with stage_bars() as progress:
            manifest = restore(options["folder"], progress)
        show(f"The site is as it was at {manifest.made_at[:19].replace('T', ' ')} UTC.")
