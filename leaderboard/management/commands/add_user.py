"""`editrank add_user` makes an account and an API token, so that a script can fill a site."""

from typing import Any

from django.core.management.base import CommandParser

from editrank.cli.command import add_json_argument
from editrank.cli.printing import print_json, say, show
from leaderboard.accounts.tokens import add_user
from leaderboard.management.base import EditRankCommand


class Command(EditRankCommand):
    help = "Makes a user if there is none of that name, and prints a new API token for them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", metavar="NAME")
        parser.add_argument("--email", default="", metavar="E", help="their address, which counts as confirmed")
        parser.add_argument("--password", action="store_true", help="also make a password, for the browser")
        parser.add_argument("--may-host", action="store_true", help="let them start benchmarks of their own")
        parser.add_argument(
            "--organises", action="append", default=[], metavar="S", help="make them an organiser of S (repeatable)"
        )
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
