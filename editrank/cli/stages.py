"""The pipeline's two stages, which share their flags for shards and workers, and how they end.

`editrank propose` makes a benchmark folder from plain pictures. `editrank verify` checks edits, and keeps the real
ones as training data.
"""

import argparse
import json
import logging
import math
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from editrank.cases.languages import DEFAULT_LANGUAGE
from editrank.cli.command import Command, add_json_argument, add_part_arguments, add_table_arguments, positive
from editrank.cli.host import Host, table_options
from editrank.cli.printing import fail, print_json, show
from editrank.errors import RefusalError
from editrank.pipeline.propose import LEFT_OUT, LONGEST_SIDE, USUAL, propose
from editrank.pipeline.verified_files import REPORT, STAGES, TRIPLETS
from editrank.pipeline.verify import verify
from editrank.pipeline.work import WORK_FOLDER, refusing_disk_errors, replacing

logger = logging.getLogger(__name__)


class StageCommand(Command):
    """A subclass implements `run_stage` and `lines_of`."""

    def needs_database(self, options: dict[str, Any]) -> bool:
        return bool(options["workers"])

    def add_stage_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
        sharing = parser.add_mutually_exclusive_group()
        sharing.add_argument("--shard", metavar="I/N", help="do one of N parts. The last to finish writes the files")
        sharing.add_argument(
            "--workers", type=positive, metavar="N", help="give N shards to the site's pipeline workers, and wait"
        )
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        summary_path = options["out"] / WORK_FOLDER / f"{self.name}.json"

        if options["workers"]:
            summary = self._run_on_workers(options, summary_path)
        else:
            with _collecting_warnings() as notices:
                summary = self.run_stage(options, options["shard"] or "0/1")
            summary["notices"] = notices
            if summary["complete"]:
                with replacing(summary_path) as file:
                    json.dump(summary, file)

        problem = self.problem_in(summary) if summary["complete"] else ""
        if options["json"]:
            print_json({"ok": not problem, **summary})
        elif summary["complete"]:
            show("\n".join(self.lines_of(summary)))
        else:
            show("This shard is done. The files are written once all are, with the same model and flags.")

        if problem:
            fail(problem)

    def _run_on_workers(self, options: dict[str, Any], summary_path: Path) -> dict[str, Any]:
        """Each worker runs this same command, with `--shard` in place of `--workers`."""
        workers_flag = argparse.ArgumentParser(add_help=False)
        workers_flag.add_argument("--workers")
        _, arguments = workers_flag.parse_known_args(options["arguments"])

        with refusing_disk_errors(options["out"]):
            summary_path.unlink(missing_ok=True)
        self.host.run_on_workers(self.name, arguments, options["out"], options["workers"])
        if not summary_path.exists():
            raise RefusalError(
                "The workers have different models or settings, so their shards were not joined. "
                "Give them all the same EDITRANK_* variables, and run this again."
            )

        summary: dict[str, Any] = json.loads(summary_path.read_text("utf-8"))
        for notice in summary["notices"]:
            logger.warning("%s", notice)
        return summary

    def run_stage(self, options: dict[str, Any], shard: str) -> dict[str, Any]:
        """Return the summary, which has `complete` and `failed`."""
        raise NotImplementedError

    def lines_of(self, summary: dict[str, Any]) -> list[str]:
        raise NotImplementedError

    def problem_in(self, summary: dict[str, Any]) -> str:
        """Say why the command has not fully succeeded. It is empty if it has."""
        if summary["failed"]:
            return f"The model gave no usable reply for {summary['failed']:,} of them. Run this again to retry those."
        return ""


@contextmanager
def _collecting_warnings() -> Iterator[list[str]]:
    """A worker's log is not where the user looks, so its warnings travel with its summary."""
    warnings: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.getMessage() not in warnings:
                warnings.append(record.getMessage())

    collector = Collector(logging.WARNING)
    logging.getLogger().addHandler(collector)
    try:
        yield warnings
    finally:
        logging.getLogger().removeHandler(collector)


class Propose(StageCommand):
    help = "Has a model propose editing instructions for pictures. Run it again to go on after an interruption."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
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


class Verify(StageCommand):
    help = "Checks that each edit happened, and describes it anew. Run it again to go on after an interruption."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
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
            **_input_options(options, self.host),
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


def _input_options(options: dict[str, Any], host: Host) -> dict[str, Any]:
    """--column and --encoding are for the benchmark's table of cases, or else for the table of triplets."""
    if options["benchmark"]:
        return {"benchmark": host.choose_benchmark(options).benchmark}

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
