from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.management import printing
from editrank.management.base import EditRankCommand, add_json_argument, positive, progress_bar
from judging.agreement.readers.ready_scores import BESIDE_RATINGS
from judging.services import measuring
from judging.services.judges import default_judge_name, register_judge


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
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        protocol, beside = get_protocol(DEFAULT_PROTOCOL), Path(options["set"], BESIDE_RATINGS)
        with measuring.rated_set(options["set"]) as rated:
            if scores := options["scores"] or (beside if beside.exists() and not rated.items else None):
                report = measuring.agreement_of_scores(rated, scores, options["judge"])
            else:
                judge = register_judge(options["judge"] or default_judge_name(protocol), protocol)
                with progress_bar("Judging") as progress:
                    report = measuring.agreement_of_judge(rated, judge, options["sources"], progress)
        if options["json"]:
            self.print_json(report)
        else:
            self.stdout.write(f"{report['judge']} {(report['fingerprint'] or '')[:12] or '(ready scores)'}")
            self.stdout.write(printing.agreement_table(report, protocol))
        if report["seen_in_training"]:
            self.stderr.write(printing.IN_SAMPLE.format(report["seen_in_training"]))
        if report["failed"]:
            self.fail(f"The judge failed on {report['failed']} outputs, so these figures are partial and are not kept.")
