"""What `propose` and `verify` share: their flags for shards and workers, and how they end."""

import argparse
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from editrank.errors import RefusalError
from editrank.pipeline.work import WORK_FOLDER, refusing_disk_errors, replacing
from editrank.progress import progress_bar
from leaderboard.management import shard_workers
from leaderboard.management.base import EditRankCommand, add_json_argument, positive

logger = logging.getLogger(__name__)


class StageCommand(EditRankCommand):
    """A subclass names its `stage`, and implements `run_stage` and `lines_of`."""

    stage: str

    def needs_database(self, options: dict[str, Any]) -> bool:
        return bool(options["workers"])

    def run_from_argv(self, argv: list[str]) -> None:
        self._arguments = argv[2:]
        super().run_from_argv(argv)

    def add_stage_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
        sharing = parser.add_mutually_exclusive_group()
        sharing.add_argument("--shard", metavar="I/N", help="do one of N parts. The last to finish writes the files")
        sharing.add_argument(
            "--workers", type=positive, metavar="N", help="give N shards to the site's pipeline workers, and wait"
        )
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        summary_path = options["out"] / WORK_FOLDER / f"{self.stage}.json"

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
            self.print_json({"ok": not problem, **summary})
        elif summary["complete"]:
            self.stdout.write("\n".join(self.lines_of(summary)))
        else:
            self.stdout.write("This shard is done. The files are written once all are, with the same model and flags.")

        if problem:
            self.fail(problem)

    def _run_on_workers(self, options: dict[str, Any], summary_path: Path) -> dict[str, Any]:
        """Each worker runs this same command, with `--shard` in place of `--workers`."""
        workers_flag = argparse.ArgumentParser(add_help=False)
        workers_flag.add_argument("--workers")
        _, arguments = workers_flag.parse_known_args(self._arguments)

        with refusing_disk_errors(options["out"]):
            summary_path.unlink(missing_ok=True)
        with progress_bar("Waiting for the pipeline workers") as progress:
            shard_workers.run_on_workers(self.stage, arguments, options["out"], options["workers"], progress)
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
