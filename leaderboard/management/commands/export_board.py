"""`editrank export_board` writes a board as static pages."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from benchmarks.services.versions import choose_language, latest_version
from editrank.cli.command import add_json_argument
from editrank.cli.printing import print_json, show
from editrank.errors import RefusalError
from editrank.hub import write_atomically
from leaderboard.boards.default_boards import default_boards
from leaderboard.management.base import EditRankCommand
from leaderboard.standings.static_site import site_files


class Command(EditRankCommand):
    help = "Writes a benchmark's board as pages that any web host can serve, such as GitHub Pages."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("benchmark", metavar="S", help="the benchmark's slug")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
        parser.add_argument("--language", metavar="L", help="for a benchmark in several languages (default: en)")
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        version = latest_version(options["benchmark"])
        board = default_boards(version.benchmark.slug).get(choose_language(version, options["language"]))
        if board is None:
            raise RefusalError(f"{version} has no board yet.")

        files = site_files(board, settings.EDITRANK_URL)
        try:
            for name, text in files.items():
                write_atomically(options["out"] / name, text.encode())
        except OSError as error:
            raise RefusalError(f"{options['out']} cannot be written: {error.strerror}.") from error

        if options["json"]:
            print_json({"ok": True, "board": board.pk, "files": list(files)})
            return

        show(f"Wrote {len(files)} files. Open {options['out'] / 'index.html'}.")
        if version.benchmark.private:
            show(f"{version.benchmark} is private on this site, and these files show its scores.")
