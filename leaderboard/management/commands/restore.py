"""`editrank restore` fills an empty site from a backup."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from editrank.cli.printing import show
from editrank.progress import stage_bars
from leaderboard.management.base import EditRankCommand
from leaderboard.operations.backup import restore


class Command(EditRankCommand):
    help = "Fills an empty site from a backup, whichever database and storage that was made of."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER")

    def needs_database(self, options: dict[str, Any]) -> bool:
        """The database must get the backup's schema first, and is migrated afterwards."""
        return False

    def run(self, options: dict[str, Any]) -> None:
        with stage_bars() as progress:
            manifest = restore(options["folder"], progress)
        show(f"The site is as it was at {manifest.made_at[:19].replace('T', ' ')} UTC.")
