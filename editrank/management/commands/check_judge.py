from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.management import printing
from editrank.management.base import EditRankCommand, add_json_argument, positive, progress_bar
from judging.agreement.probes import good_edits
from judging.agreement.readers import folder
from judging.services import measuring
from judging.services.judges import register_judge
from judging.services.readout_check import compare_readouts
from leaderboard.operations.starter.install import exact_edits

READOUT = """\
The readout {readout} equals its reference on {equal} of {compared}.
Unparsed replies: {unparsed}. Largest difference: {largest_difference}.
{cases_per_second:g} cases a second, against {reference_cases_per_second:g}. Peak memory {peak_memory_mb:,} MB.
"""


class Command(EditRankCommand):
    help = "Checks a judge's fast readout against its reference, and runs the probes. Exits with 1 if either fails."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("judge", metavar="J")
        parser.add_argument(
            "--set", type=Path, metavar="FOLDER", help="a benchmark folder with good edits (default: the starter's)"
        )
        parser.add_argument("--cases", type=positive, default=20, metavar="N", help="at most N cases (default: 20)")
        parser.add_argument(
            "--compare",
            type=positive,
            metavar="N",
            help="cases for the comparison with the reference (default: --cases)",
        )
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        judge = register_judge(options["judge"], get_protocol(DEFAULT_PROTOCOL))
        rated = folder.read(path, folder.find_ratings(path)) if (path := options["set"]) else exact_edits()
        with progress_bar("Comparing") as progress:
            items = list(good_edits(rated, options["compare"] or options["cases"]).values())
            readout = compare_readouts(judge, items, progress)
        if readout and not options["json"]:
            self.stdout.write(READOUT.format_map(readout))
        with progress_bar("Probing") as progress:
            report = measuring.probe_judge(rated, judge, options["cases"], progress)
        probed = report["ok"]
        report |= {"readout": readout, "ok": probed and (readout is None or readout["ok"])}
        if options["json"]:
            self.print_json(report)
        else:
            self.stdout.write(f"{judge} on {rated.name}\n{printing.probe_table(report['probes'], judge.protocol)}")
            self.stdout.write(f"{report['seconds_per_output']:g} s an output on {report['hardware']}")
        if report["seen_in_training"]:
            self.stderr.write(printing.IN_SAMPLE.format(report["seen_in_training"]))
        if not report["ok"]:
            self.fail(
                "The fast readout differs from its reference." if probed else "The judge failed at least one probe."
            )
