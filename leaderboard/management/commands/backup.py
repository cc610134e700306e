"""`editrank backup` copies a running site into a folder."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from editrank.cli.printing import fail, show
from editrank.progress import stage_bars
from leaderboard.management.base import EditRankCommand
from leaderboard.operations.backup import back_up


class Command(EditRankCommand):
    help = "Copies the database and the files into a folder, while the site runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, metavar="FOLDER", help="a new one, or an earlier backup to update")

    def run(self, options: dict[str, Any]) -> None:
        with stage_bars() as progress:
            manifest = back_up(options["folder"], progress)
        size = sum(size for size, _ in manifest.contents.values())
        show(f"{options['folder']} holds the site: {len(manifest.contents):,} files, {size / 1e6:,.1f} MB.")
        missing = manifest.missing
        if missing:
            fail(f"The storage lacks {len(missing):,} of the site's files, such as {missing[0]}. The rest is saved.")
