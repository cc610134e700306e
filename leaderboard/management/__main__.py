"""The site's side of the `editrank` command, which has put the site's folder on the path and runs this."""

import os
import pkgutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands
from django.db import connections

from editrank import cli
from editrank.folders import data_folder_path
from leaderboard.management import COMMANDS

ALL_COMMANDS = cli.COMMANDS | COMMANDS
_STORE_NOTHING = ("propose", "run", "validate", "verify")


def main(name: str, arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "leaderboard.project.settings")

    with _django_for(name):
        if name in ALL_COMMANDS:
            try:
                run_command(name, arguments)
            finally:
                connections.close_all()
        elif name in get_commands() or name == "help":
            execute_from_command_line(["editrank", name, *arguments])
        else:
            sys.stderr.write(cli.usage())
            sys.exit(2)


def run_command(name: str, arguments: list[str]) -> None:
    """Run one of our commands with this site as its host."""
    from leaderboard.management.host import SiteHost  # Models can be imported only once Django is set up.

    command = pkgutil.resolve_name(ALL_COMMANDS[name])(name, SiteHost())
    command.execute(command.parse(arguments))


@contextmanager
def _django_for(command: str) -> Iterator[None]:
    """Set Django up. Its settings make a data folder, so a command that stores nothing gets a temporary one."""
    if command not in _STORE_NOTHING or data_folder_path().is_dir():
        django.setup()
        yield
        return

    with tempfile.TemporaryDirectory(prefix="editrank-") as scratch:
        # The variable is put back, so that the library keeps its downloads in the user's cache and not in here.
        configured = os.environ.get("EDITRANK_DATA", "")
        os.environ["EDITRANK_DATA"] = scratch
        django.setup()
        os.environ["EDITRANK_DATA"] = configured
        yield


if __name__ == "__main__":
    try:
        main(sys.argv[1], sys.argv[2:])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
