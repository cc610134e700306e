"""What all of our commands share: a ready data folder, plain refusals, and one JSON object."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from tqdm import tqdm

from benchmarks.errors import RefusalError
from leaderboard.intake.report import Report
from leaderboard.services.installation import migrate

_MISSING_SHOWN = 12


class EditRankCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def handle(self, *args: Any, **options: Any) -> None:
        migrate()
        try:
            self.run(options)
        except RefusalError as error:
            if options.get("json"):
                self.print_json(self.refusal_json(error))
            self.fail(str(error))

    def run(self, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def refusal_json(self, error: RefusalError) -> dict[str, Any]:
        return {"ok": False, "models": [], "error": str(error)}

    def print_json(self, value: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(value, indent=2, allow_nan=False))

    def fail(self, message: str) -> None:
        self.stderr.write(message)
        sys.exit(1)


def add_outputs_arguments(parser: CommandParser) -> None:
    parser.add_argument("outputs", type=Path, metavar="OUTPUTS", help="a zip or folder with one model or several")
    parser.add_argument("--benchmark", required=True, metavar="S", help="the benchmark's slug")
    parser.add_argument("--language", metavar="L", help="for a benchmark in several languages (default: en)")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """On standard error, and only in a terminal."""
    with tqdm(desc=label, disable=None, leave=False) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


def report_lines(report: Report) -> Iterator[str]:
    for model in report.models:
        yield f"{model.name}: {len(model.matched)} of {model.expected} outputs matched"
        if model.missing:
            names = [f"{target.category}/{target.stem}" for target in model.missing[:_MISSING_SHOWN]]
            more = len(model.missing) - len(names)
            yield f"  {len(model.missing)} missing: {', '.join(names)}" + (f" and {more} more" if more else "")
        for problem in model.problems:
            yield f"  {problem.path} {problem.reason}"
        if model.lacking:
            yield f"  Cases without a usable output get the lowest score: {model.lacking}."
    for problem in report.problems:
        yield f"{problem.path} {problem.reason}"
