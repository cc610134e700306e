"""`editrank agreement`: compare a judge's scores with ratings."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.protocols.base import Protocol
from editrank.library.progress import progress_bar
from editrank.management import printing
from editrank.management.base import EditRankCommand, add_json_argument, positive
from editrank.management.measuring_options import add_protocol_arguments, chosen_judge, chosen_protocol
from judging.agreement.readers.ready_scores import BESIDE_RATINGS
from judging.services import measuring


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
        add_protocol_arguments(parser)
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        protocol = chosen_protocol(options)
        report = _measure(options, protocol)

        if options["json"]:
            self.print_json(report)
        else:
            fingerprint = report["fingerprint"][:12] if report["fingerprint"] else "(ready scores)"
            self.stdout.write(f"{report['judge']} {fingerprint}")
            self.stdout.write(printing.agreement_table(report, protocol))

        if report["seen_in_training"]:
            self.stderr.write(printing.IN_SAMPLE.format(report["seen_in_training"]))
        if report["failed"]:
            self.fail(f"The judge failed on {report['failed']} outputs, so these figures are partial and are not kept.")


def _measure(options: dict[str, Any], protocol: Protocol) -> dict[str, Any]:
    """Use ready scores if they were named, or if the set has its own and no pictures. Otherwise run the judge."""
    name = options["judge"]
    own_scores = Path(options["set"], BESIDE_RATINGS)

    judge = None
    if not options["scores"] and not own_scores.exists():
        judge = chosen_judge(options, name)  # a wrong judge is refused before any set is downloaded

    with measuring.rated_set(options["set"], protocol) as rated:
        if options["scores"]:
            return measuring.agreement_of_scores(rated, options["scores"], name, protocol)
        if own_scores.exists() and not rated.items:
            return measuring.agreement_of_scores(rated, own_scores, name, protocol)

        judge = judge or chosen_judge(options, name)
        with progress_bar("Judging") as progress:
            return measuring.agreement_of_judge(rated, judge, options["sources"], progress)
