"""`editrank import_benchmark` imports cases as a benchmark's next version."""

from typing import Any

from django.core.management.base import CommandParser

from benchmarks.models import Benchmark, Version
from benchmarks.services.imports import import_source
from editrank.cases.options import as_flags
from editrank.cases.sources import all_importers
from editrank.cli.command import add_table_arguments
from editrank.cli.host import table_options
from editrank.cli.printing import show
from editrank.errors import RefusalError
from editrank.judges.base import JudgeUnavailableError
from editrank.progress import stage_bars
from judging.services.judges import blind_spot_notice
from judging.services.report_cards import report_card
from leaderboard.boards.opening import live_boards, open_first_boards
from leaderboard.curation.case_imports import summary
from leaderboard.curation.freezing import carry_over
from leaderboard.management.base import EditRankCommand


class Command(EditRankCommand):
    help = (
        "Imports cases, freezes them as the benchmark's next version, and opens its boards. "
        "Run it again to go on after an interruption."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        sources = f"a table of cases or its folder, owner/name on the hub, or one of {', '.join(all_importers())}"
        parser.add_argument("source", metavar="SOURCE", help=sources)
        parser.add_argument("--slug", metavar="S", help="its name in addresses (default: from the source's name)")
        parser.add_argument(
            "--protocol", metavar="P", help="a key or a YAML file (default: its own, or unieditbench-image)"
        )
        parser.add_argument("--download", choices=Benchmark.Download.values, help="what visitors get of the cases")
        add_table_arguments(parser)
        audience = parser.add_mutually_exclusive_group()
        audience.add_argument(
            "--private", action="store_true", default=None, help="only curators and invited people see it"
        )
        audience.add_argument("--public", dest="private", action="store_false", default=None, help="end that")

    def run(self, options: dict[str, Any]) -> None:
        import_options = {key: options[key] for key in ("slug", "protocol", "download", "private")}
        import_options |= table_options(options)
        try:
            with stage_bars() as progress:
                for imported in import_source(options["source"], progress, wording=as_flags, **import_options):
                    show(summary(imported))
                    open_first_boards(imported.version)  # in case an earlier import could not
                    self._describe(imported.version)
        except JudgeUnavailableError as error:
            for notice in getattr(error, "__notes__", []):
                show(notice)
            raise RefusalError(f"The cases are imported, but no board could be opened. {error}") from error
        carry_over()

    def _describe(self, version: Version) -> None:
        benchmark = version.benchmark
        for board in live_boards(benchmark):
            only = ", as a demonstration only" if report_card(board.judge).demonstration else ""
            show(f"Board ({board.language}), judged by {board.judge}{only}: {board.get_absolute_url()}")
            if notice := blind_spot_notice(board.judge.name, version):
                show(notice)
        if benchmark.shows_sources and not benchmark.private and not benchmark.licence:
            show(
                "Visitors can download its sources. If they may not, import it again with --download none or --private."
            )
