from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.protocols import DEFAULT_PROTOCOL, get_protocol
from judging.agreement.readers import folder
from judging.services import measuring
from judging.services.judges import register_judge
from leaderboard.management import printing
from leaderboard.management.base import EditRankCommand, add_json_argument, positive, progress_bar
from leaderboard.starter.install import exact_edits


class Command(EditRankCommand):
    help = "Runs the probes on a judge and times it, and keeps the result on its page. Exits with 1 if a probe fails."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("judge", metavar="J")
        parser.add_argument(
            "--set", type=Path, metavar="FOLDER", help="a benchmark folder with good edits (default: the starter's)"
        )
        parser.add_argument("--cases", type=positive, default=20, metavar="N", help="at most N cases (default: 20)")
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        judge = register_judge(options["judge"], get_protocol(DEFAULT_PROTOCOL))
        rated = folder.read(path, folder.find_ratings(path)) if (path := options["set"]) else exact_edits()
        with progress_bar("Probing") as progress:
            report = measuring.probe_judge(rated, judge, options["cases"], progress)
        if options["json"]:
            self.print_json(report)
        else:
            self.stdout.write(f"{judge} on {rated.name}\n{printing.probe_table(report['probes'], judge.protocol)}")
            self.stdout.write(f"{report['seconds_per_output']:g} s an output on {report['hardware']}")
        if report["seen_in_training"]:
            self.stderr.write(printing.IN_SAMPLE.format(report["seen_in_training"]))
        if not report["ok"]:
            self.fail("The judge failed at least one probe.")
