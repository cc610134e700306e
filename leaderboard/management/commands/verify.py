"""`editrank verify` checks edits, and keeps the real ones as training data."""

import argparse
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from editrank.errors import RefusalError
from editrank.pipeline.funnel import STAGES
from editrank.pipeline.verified_files import REPORT, TRIPLETS
from editrank.pipeline.verify import verify
from leaderboard.management.benchmark_options import (
    add_part_arguments,
    add_table_arguments,
    chosen_benchmark,
    table_options,
)
from leaderboard.management.stage_command import StageCommand


class Command(StageCommand):
    help = "Checks that each edit happened, and describes it anew. Run it again to go on after an interruption."
    stage = "verify"

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("outputs", type=Path, metavar="OUTPUTS", help="a folder or zip of outputs, or a table of triplets")
        add("--model", required=True, metavar="M", help="smolvlm, qwen3-vl-8b, endpoint, or a trained verifier")
        add("--benchmark", metavar="S", help="a folder of cases, a known name or a slug. A table needs none")
        add("--language", metavar="L", help="for a benchmark in several languages (default: en)")
        add_part_arguments(parser)
        add_table_arguments(parser)
        add("--judge", metavar="J", help="also score the triplets that the verifier keeps")
        add("--min", type=_threshold, action="append", default=[], metavar="SCORE=N", help="such as strict=3")
        self.add_stage_arguments(parser)

    def run_stage(self, options: dict[str, Any], shard: str) -> dict[str, Any]:
        at_least = dict(options["min"])
        if len(at_least) < len(set(options["min"])):
            raise RefusalError("--min gives one score two thresholds. Give each score once.")

        verified = verify(
            options["outputs"],
            options["out"],
            options["model"],
            judge=options["judge"],
            at_least=at_least,
            shard=shard,
            **_input_options(options),
        )
        return asdict(verified) | {"folder": str(verified.folder), "failed": verified.failed}

    def lines_of(self, summary: dict[str, Any]) -> list[str]:
        folder = Path(summary["folder"])
        return [
            f"{summary['kept']:,} of {summary['total']:,} triplets were kept.",
            *(f"  {STAGES[stage]}: {count:,}" for stage, count in summary["lost"].items() if count),
            f"{folder / TRIPLETS} has each with its reason, and {folder / REPORT} has examples.",
        ]

    def problem_in(self, summary: dict[str, Any]) -> str:
        if summary["lost"]["unreadable"] == summary["total"]:
            return "No triplet could be read. A table needs the columns source, instruction and output, or --column."
        return super().problem_in(summary)


def _input_options(options: dict[str, Any]) -> dict[str, Any]:
    """--column and --encoding are for the benchmark's table of cases, or else for the table of triplets."""
    if options["benchmark"]:
        return {"benchmark": chosen_benchmark(options).benchmark}

    if any(options[key] for key in ("language", "limit", "category", "table_split")):
        raise RefusalError(
            "--language, --limit, --category and --split choose among the cases of a --benchmark. "
            "A table of triplets is always verified whole."
        )
    return table_options(options)


def _threshold(text: str) -> tuple[str, float]:
    key, _, number = text.partition("=")
    try:
        if math.isfinite(float(number)):
            return key.strip(), float(number)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("must be a score's name, '=' and a number, such as strict=3")
