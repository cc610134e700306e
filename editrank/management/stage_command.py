"""What `propose` and `verify` share: their flags for shards and workers, and how they end."""

import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from editrank.library.progress import progress_bar
from editrank.management import shard_workers
from editrank.management.base import EditRankCommand, add_json_argument, positive
from judging.pipeline.work import WORK_FOLDER, replacing


class StageCommand(EditRankCommand):
    """A subclass names its `stage`, and implements `run_stage` and `lines_of`."""

    stage: str

    def needs_database(self, options: dict[str, Any]) -> bool:
        return bool(options["workers"]) and not options["shard"]

    def run_from_argv(self, argv: list[str]) -> None:
        self._arguments = argv[2:]
        super().run_from_argv(argv)

    def add_stage_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder to write to")
        parser.add_argument("--shard", metavar="I/N", help="do one of N parts. The last to finish writes the files")
        parser.add_argument(
            "--workers", type=positive, metavar="N", help="give N shards to the site's pipeline workers, and wait"
        )
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        summary_path = options["out"] / WORK_FOLDER / f"{self.stage}.json"

        # A worker runs this same command, with `--shard` added.
        if options["workers"] and not options["shard"]:
            with progress_bar("Waiting for the pipeline workers") as progress:
                shard_workers.run_on_workers(self.stage, self._arguments, options["out"], options["workers"], progress)
            summary = json.loads(summary_path.read_text("utf-8"))
        else:
            summary = self.run_stage(options, options["shard"] or "0/1")
            if summary["complete"]:
                with replacing(summary_path) as file:
                    json.dump(summary, file)

        problem = self.problem_in(summary) if summary["complete"] else ""
        if options["json"]:
            self.print_json({"ok": not problem, **summary})
        elif summary["complete"]:
            self.stdout.write("\n".join(self.lines_of(summary)))
        else:
            self.stdout.write("This shard is done. The last one to finish writes the files.")

        if problem:
            self.fail(problem)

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
