"""`editrank propose` makes a benchmark folder from plain pictures."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from editrank.cases.languages import DEFAULT_LANGUAGE
from editrank.pipeline.proposal_run import LONGEST_SIDE
from editrank.pipeline.propose import propose
from editrank.pipeline.proposed_cases import LEFT_OUT
from editrank.pipeline.proposing import USUAL
from leaderboard.management.base import positive
from leaderboard.management.stage_command import StageCommand


class Command(StageCommand):
    help = "Has a model propose editing instructions for pictures. Run it again to go on after an interruption."
    stage = "propose"

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("pictures", type=Path, metavar="PICTURES", help="a folder of pictures")

        writer = parser.add_mutually_exclusive_group(required=True)
        writer.add_argument("--model", metavar="M", help="a vision-language model: smolvlm, qwen3-vl-8b or endpoint")
        writer.add_argument("--instruction", metavar="TEXT", help="give every picture this one instruction instead")

        add("--taxonomy", type=Path, metavar="FILE", help="the sub-tasks (default: UnicBench's 22)")
        add("--encoding", metavar="E", help="of the taxonomy's file, such as windows-1252 (default: UTF-8)")
        add("--language", "--languages", action="append", default=[], metavar="L", help="such as en,zh (default: en)")
        add("--per-picture", type=positive, metavar="N", help=f"3 to 7 instructions (default: {USUAL})")
        add("--quota", type=positive, metavar="N", help="the most cases of one sub-task")
        add("--shape", action="append", default=[], metavar="W:H", help="a shape that the editor takes (repeatable)")
        add("--longest-side", type=positive, default=LONGEST_SIDE, metavar="PIXELS", help=f"(default: {LONGEST_SIDE})")
        self.add_stage_arguments(parser)

    def run_stage(self, options: dict[str, Any], shard: str) -> dict[str, Any]:
        proposals = propose(
            options["pictures"],
            options["out"],
            options["model"],
            instruction=options["instruction"],
            taxonomy=options["taxonomy"],
            encoding=options["encoding"],
            languages=options["language"] or [DEFAULT_LANGUAGE],
            per_picture=options["per_picture"],
            quota=options["quota"],
            shapes=options["shape"],
            longest_side=options["longest_side"],
            shard=shard,
        )
        return asdict(proposals) | {"folder": str(proposals.folder), "cases": proposals.cases}

    def lines_of(self, summary: dict[str, Any]) -> list[str]:
        folder = summary["folder"]
        used = summary["pictures"] - summary["left_out"]
        lines = [f"Cases: {summary['cases']:,}, from {used:,} of {summary['pictures']:,} pictures, in {folder}."]
        if summary["left_out"]:
            lines.append(f"{Path(folder, LEFT_OUT)} says why the others have none.")
        if summary["cases"]:
            lines.append(f"Read them, and then: editrank import_benchmark {shlex.quote(folder)}")
        return lines

    def problem_in(self, summary: dict[str, Any]) -> str:
        return super().problem_in(summary) or ("" if summary["cases"] else "No picture has a case.")
