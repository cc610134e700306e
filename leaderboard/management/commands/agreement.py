"""`editrank agreement`: compare a judge's scores with ratings."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from editrank.agreement.readers.tables import BESIDE_RATINGS
from editrank.cases.tables.decoding import log_notice, offering_encoding
from editrank.cases.tables.reader import has_columns
from editrank.cli.command import add_json_argument, positive
from editrank.cli.printing import fail, print_json, say, show
from editrank.errors import RefusalError
from editrank.progress import progress_bar
from editrank.protocols.base import Protocol
from judging.services import measuring
from leaderboard.management.base import EditRankCommand
from leaderboard.management.measuring import (
    IN_SAMPLE,
    add_protocol_arguments,
    agreement_table,
    chosen_judge,
    chosen_protocol,
)


class Command(EditRankCommand):
    help = "Measures how far a judge agrees with ratings, and keeps the result on the judge's page."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "set",
            metavar="SET",
            help="a benchmark folder with ratings, a table of ratings or pairs, "
            "or imagenhub, genai-bench or editreward-bench (by name, or their folder)",
        )
        parser.add_argument("--judge", metavar="J", help="a judge, or one of those in the ready scores")
        parser.add_argument("--scores", type=Path, metavar="FILE", help="ready scores, instead of running a judge")
        parser.add_argument("--sources", type=positive, metavar="N", help="judge only a sample of N source pictures")
        parser.add_argument("--encoding", metavar="E", help="of the CSV files, such as windows-1252 (default: UTF-8)")
        add_protocol_arguments(parser)
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        protocol = chosen_protocol(options)
        with offering_encoding("--encoding windows-1252"):
            report = _measure(options, protocol)

        if options["json"]:
            print_json(report)
        else:
            fingerprint = report["fingerprint"][:12] if report["fingerprint"] else "(ready scores)"
            show(f"{report['judge']} {fingerprint}")
            show(agreement_table(report, protocol))

        if report["seen_in_training"]:
            say(IN_SAMPLE.format(report["seen_in_training"]))
        if report["failed"]:
            fail(f"The judge failed on {report['failed']} outputs, so these figures are partial and are not kept.")


def _measure(options: dict[str, Any], protocol: Protocol) -> dict[str, Any]:
    """Use ready scores if they were named, or if the set has its own and no pictures. Otherwise run the judge."""
    name = options["judge"]
    own_scores = Path(options["set"], BESIDE_RATINGS)

    judge = None
    if not options["scores"] and not own_scores.exists():
        judge = chosen_judge(options, name)  # a wrong judge is refused before any set is downloaded

    with measuring.rated_set(options["set"], protocol, options["encoding"]) as rated:
        if options["scores"] or (own_scores.exists() and not rated.items):
            if options["sources"] or options["language"]:
                raise RefusalError("--sources and --language are for a judge that runs, and these scores are ready.")
            if name and not options["scores"] and not has_columns(own_scores, ["judge"], options["encoding"]):
                raise RefusalError(f"{name} cannot run without pictures, and {own_scores} does not name its judge.")

            table = options["scores"] or own_scores
            return measuring.agreement_of_scores(rated, table, name, protocol, options["encoding"])

        if own_scores.exists():
            log_notice(f"The set has pictures, so a judge runs. To use {own_scores} instead, give it as --scores.")
        judge = judge or chosen_judge(options, name)
        with progress_bar("Judging") as progress:
            return measuring.agreement_of_judge(rated, judge, options["sources"], progress)
