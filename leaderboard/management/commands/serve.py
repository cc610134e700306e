"""`editrank serve` runs the whole site on this machine."""

import argparse
import os
import socket
import sys
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandParser
from django.db import connection

from editrank.cli.printing import say, show
from editrank.errors import RefusalError
from judging.services.report_cards import register_judges_with_cards
from leaderboard.boards.opening import refresh_boards
from leaderboard.management.base import EditRankCommand
from leaderboard.management.processes import Supervisor, site_processes
from leaderboard.operations.installation import ensure_admin, site_lock
from leaderboard.operations.starter import install_starter


class Command(EditRankCommand):
    help = "Runs the site, its workers and the sweep. Ctrl-C stops them all."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=_port, default=8000, metavar="N", help="default: 8000")
        parser.add_argument("--host", default="127.0.0.1", help="the IPv4 address to listen on (default: 127.0.0.1)")

    def run(self, options: dict[str, Any]) -> None:
        host = options["host"]
        port = options["port"]
        _check_port(host, port)

        admin, password = self._prepare_site()

        address = "127.0.0.1" if host == "0.0.0.0" else host
        url = os.environ.setdefault("EDITRANK_URL", f"http://{address}:{port}")

        with Supervisor(site_processes(host, port)) as supervisor:
            announced = False
            while supervisor.tend():
                if not announced and _listening(address, port):
                    self._announce(f"{url.rstrip('/')}/", admin, password)
                    announced = True

    def _prepare_site(self) -> tuple[str, str | None]:
        """Do what must happen before the first request, and return what `ensure_admin` returns."""
        call_command("collectstatic", interactive=False, verbosity=0)

        with site_lock():
            register_judges_with_cards()
            refresh_boards()
            if settings.EDITRANK_STARTER:
                try:
                    install_starter()
                except RefusalError as error:
                    say(f"The starter board is not ready. {error}")
            admin = ensure_admin()

        connection.close()
        return admin

    def _announce(self, url: str, admin: str, password: str | None) -> None:
        secret = f"the password {password} (shown only this once)" if password else "your password"
        show(
            f"\nEditRank is running at {url}\n"
            f"  Admin: sign in at {url}admin/ as {admin} with {secret}.\n"
            f"         To set another: {sys.argv[0]} changepassword {admin}\n"
            f"  Data:  {settings.EDITRANK_DATA}\n"
            "  Ctrl-C stops everything.\n\n"
        )
        sys.stdout.flush()


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError("must be a number from 1 to 65535")
    return int(text)


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise RefusalError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from error


def _listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
