"""`editrank validate` checks outputs without judging them."""

import argparse
from dataclasses import replace
from typing import Any

from editrank.cli.command import Command, add_instruction_argument, add_outputs_arguments, add_table_arguments
from editrank.cli.host import Host, table_options
from editrank.cli.printing import fail, print_json, report_lines, show
from editrank.client.site import Site
from editrank.client.submitting import upload_limits
from editrank.errors import RefusalError
from editrank.outputs.archives import open_path
from editrank.outputs.check import NothingToJudgeError, check_bundle
from editrank.outputs.report import Expected, Report, summary
from editrank.progress import progress_bar


class Validate(Command):
    help = "Checks outputs against a benchmark without judging them. Exits with 1 unless all are there and sound."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_outputs_arguments(parser, "a benchmark's slug, a folder of cases, or a known name")
        parser.add_argument("--protocol", metavar="P", help="for a folder of cases: its protocol")
        parser.add_argument("--site", metavar="URL", help="take the benchmark from this site. No output is sent")
        add_instruction_argument(parser)
        add_table_arguments(parser)

    def run(self, options: dict[str, Any]) -> None:
        if options["site"] and (options["protocol"] or table_options(options)):
            fail("--protocol, --column, --split and --encoding are for a folder of cases, not --site.", status=2)
        if options["site"] and options["instruction"]:
            fail("--instruction is for a folder of photographs, not --site.", status=2)

        expected = _expected(options, self.host)
        limits = upload_limits()
        with open_path(options["outputs"], limits) as bundle, progress_bar("Checking") as progress:
            report = check_bundle(bundle, expected, limits, progress)

        if options["json"]:
            print_json(summary(report))
        else:
            show("\n".join(report_lines(report)))
        if report.hints:
            fail("The files seem to be meant for other cases.")
        if not report.ok:
            kind = "refused, missing" if any(model.missing_for("refused") for model in report.models) else "missing"
            fail(f"Some outputs are {kind} or cannot be used. The rest can be scored or uploaded as they are.")

    def refusal_json(self, error: RefusalError) -> dict[str, Any]:
        return summary(error.report if isinstance(error, NothingToJudgeError) else Report()) | {"error": str(error)}


def _expected(options: dict[str, Any], host: Host) -> Expected:
    """The files that the benchmark expects in one language, from this machine or from the site."""
    if not options["site"]:
        return host.choose_benchmark(options).expected()

    _, expected = Site(options["site"]).expected(options["benchmark"], options["language"])
    targets = [target for target in expected.targets if target.language == expected.language]
    return replace(expected, targets=targets)
