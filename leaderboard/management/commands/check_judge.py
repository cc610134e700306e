"""`editrank check_judge`: test a judge without ratings."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from editrank.agreement.readers import folder
from editrank.agreement.sets import RatedSet
from editrank.cli.command import add_json_argument, positive
from editrank.cli.printing import fail, print_json, say, show
from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.progress import progress_bar
from editrank.protocols.base import Protocol
from judging.services import measuring
from judging.services.measuring import compare_precisions, compare_readouts
from leaderboard.management.base import EditRankCommand
from leaderboard.management.measuring import IN_SAMPLE, add_protocol_arguments, chosen_judge, probe_table
from leaderboard.operations.starter import exact_edits

READOUT = """\
The readout {readout} equals its reference on {equal} of {compared}.
Unparsed replies: {unparsed}. Largest difference: {largest_difference}.
{cases_per_second:g} cases a second, against {reference_cases_per_second:g}. Peak memory {peak_memory_mb:,} MB.
"""
PRECISION = """\
In {precision}, the scores of {compared} outputs move by {mean_difference} on average and {largest_difference} at most.
Their rank correlation with those in the usual precision is {rank_correlation}.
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
        parser.add_argument(
            "--precision",
            action="store_true",
            help="also load the judge in its usual precision, and compare the scores",
        )
        add_protocol_arguments(parser)
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        judge = chosen_judge(options, options["judge"])
        rated = _set_of_good_edits(options["set"], judge.protocol)

        items = measuring.good_edits_for(judge, rated, options["compare"] or options["cases"])
        precision = None
        if options["precision"]:
            with progress_bar("Comparing precisions") as progress:
                precision = compare_precisions(judge, items, progress)
        if precision and not options["json"]:
            show(PRECISION.format_map(precision))

        with progress_bar("Comparing") as progress:
            readout = compare_readouts(judge, items, progress)
        if readout and not options["json"]:
            show(READOUT.format_map(readout))
        if options["compare"] and not readout and not precision:
            say(f"--compare has no effect, since {judge.name} has only one way to its scores.")

        with progress_bar("Probing") as progress:
            report = measuring.probe_judge(rated, judge, options["cases"], progress)
        probes_passed = report["ok"]
        readout_passed = readout is None or readout["ok"]

        if options["json"]:
            print_json(report | {"readout": readout, "precision": precision, "ok": probes_passed and readout_passed})
        else:
            show(f"{judge} on {rated.name}\n{probe_table(report['probes'], judge.protocol)}")
            show(f"{report['seconds_per_output']:g} s an output on {report['hardware']}")

        if report["seen_in_training"]:
            say(IN_SAMPLE.format(report["seen_in_training"]))
        if not probes_passed:
            fail("The judge failed at least one probe.")
        if not readout_passed:
            fail("The fast readout differs from its reference.")


def _set_of_good_edits(path: Path | None, protocol: Protocol) -> RatedSet:
    if path:
        return folder.read(path, folder.find_ratings(path), protocol)
    if protocol.medium != Kind.IMAGE:
        raise RefusalError(
            f"The protocol {protocol.key} judges videos, and the starter has only pictures. "
            "Name a benchmark folder with good edits of videos with --set."
        )
    return exact_edits()
