from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils.text import slugify

from benchmarks.errors import RefusalError
from benchmarks.importers.folder import read_folder
from benchmarks.services.versions import import_cases
from judging.backends.base import JudgeUnavailableError
from leaderboard.management.base import EditRankCommand, progress_bar
from leaderboard.services.boards import live_boards, open_first_boards


class Command(EditRankCommand):
    help = "Imports a folder of cases, freezes them as the benchmark's next version, and opens its board."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", type=Path, metavar="SOURCE", help="a folder with cases.jsonl, .json or .csv")
        parser.add_argument("--slug", metavar="S", help="its name in addresses (default: from the folder's name)")
        parser.add_argument("--protocol", metavar="P", help="how it is scored (default: unieditbench-image)")

    def run(self, options: dict[str, Any]) -> None:
        folder: Path = options["source"]
        name = options["slug"] or folder.resolve().name
        try:
            with progress_bar("Reading sources") as progress:
                imported = import_cases(
                    read_folder(folder),
                    slug=options["slug"] or slugify(name),
                    name=name,
                    protocol=options["protocol"],
                    progress=progress,
                )
            open_first_boards(imported.version)  # in case an earlier import could not
        except JudgeUnavailableError as error:
            raise RefusalError(f"The cases are imported, but no board could be opened. {error}") from error
        version = imported.version
        self.stdout.write(
            f"{'Imported' if imported.created else 'Nothing has changed in'} {version.benchmark.slug}, "
            f"version {version.number}: {version.cases.count()} cases in {version.categories.count()} categories, "
            f"under {version.protocol_key}."
        )
        for board in live_boards(version.benchmark):
            self.stdout.write(f"Board ({board.language}), judged by {board.judge}: {board.get_absolute_url()}")
