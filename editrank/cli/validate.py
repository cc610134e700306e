"""`editrank validate` checks outputs without judging them."""

from dataclasses import replace
from typing import Any

from django.core.management.base import CommandParser

from editrank.cli.printing import report_lines
from editrank.client.site import Site
from editrank.errors import RefusalError
from editrank.outputs.check import NothingToJudgeError
from editrank.outputs.report import Expected, Report, summary
from editrank.progress import progress_bar
from leaderboard.management.base import EditRankCommand, add_outputs_arguments
from leaderboard.management.host import add_table_arguments, chosen_benchmark, table_options
from leaderboard.uploads import local_scoring


class Command(EditRankCommand):
    help = "Checks outputs against a benchmark without judging them. Exits with 1 unless all are there and sound."

    def needs_database(self, options: dict[str, Any]) -> bool:
        return False

    def add_arguments(self, parser: CommandParser) -> None:
        add_outputs_arguments(parser, "a benchmark's slug, a folder of cases, or a known name")
        parser.add_argument("--protocol", metavar="P", help="for a folder of cases: its protocol")
        parser.add_argument("--site", metavar="URL", help="take the benchmark from this site. No output is sent")
        add_table_arguments(parser)

    def run(self, options: dict[str, Any]) -> None:
        if options["site"] and (options["protocol"] or table_options(options)):
            self.fail("--protocol, --column, --split and --encoding are for a folder of cases, not --site.", status=2)

        with progress_bar("Checking") as progress:
            report = local_scoring.validate(options["outputs"], _expected(options), progress)
        if options["json"]:
            self.print_json(summary(report))
        else:
            self.stdout.write("\n".join(report_lines(report)))
        if report.hints:
            self.fail("The files seem to be meant for other cases.")
        if not report.ok:
            self.fail("Some outputs are missing or cannot be used. The rest can be scored or uploaded as they are.")

    def refusal_json(self, error: RefusalError) -> dict[str, Any]:
        return summary(error.report if isinstance(error, NothingToJudgeError) else Report()) | {"error": str(error)}


def _expected(options: dict[str, Any]) -> Expected:
    """The files that the benchmark expects in one language, from this machine or from the site."""
    if not options["site"]:
        return chosen_benchmark(options).expected()

    _, expected = Site(options["site"]).expected(options["benchmark"], options["language"])
    targets = [target for target in expected.targets if target.language == expected.language]
    return replace(expected, targets=targets)
