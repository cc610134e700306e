"""What all of our commands share: a ready data folder, plain refusals, and one JSON object."""

import argparse
import json
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from tqdm import tqdm

from benchmarks.errors import RefusalError
from benchmarks.languages import language_name
from leaderboard.intake.report import Report
from leaderboard.services.installation import migrate

logger = logging.getLogger(__name__)

_MISSING_SHOWN = 12
_LOG_SECONDS = 15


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
        return {"ok": False, "error": str(error)}

    def print_json(self, value: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(value, indent=2, allow_nan=False))

    def fail(self, message: str) -> None:
        self.stderr.write(message)
        sys.exit(1)


def add_outputs_arguments(parser: CommandParser) -> None:
    parser.add_argument(
        "outputs", type=Path, metavar="OUTPUTS", help="a zip or folder with one model or several, or a JSON list"
    )
    parser.add_argument("--benchmark", required=True, metavar="S", help="the benchmark's slug")
    parser.add_argument("--language", metavar="L", help="for a benchmark in several languages (default: en)")
    add_json_argument(parser)


def add_json_argument(parser: CommandParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


@contextmanager
def stage_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Progress on standard error: a bar in a terminal, and otherwise a line now and then."""
    with tqdm(disable=None, leave=False) as bar:
        current, logged = "", time.monotonic()

        def show(stage: str, done: int, total: int) -> None:
            nonlocal current, logged
            if bar.disable:
                if time.monotonic() > logged + _LOG_SECONDS:
                    logger.info("%s: %s of %s", stage, done, total)
                    logged = time.monotonic()
                return
            if stage != current:
                current = bar.desc = stage
                bar.reset(total)
            bar.total = total
            bar.update(done - bar.n)

        yield show


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    with stage_bars() as show:
        yield partial(show, label)


def report_lines(report: Report) -> Iterator[str]:
    for model in report.models:
        yield f"{model.name}: {len(model.matched)} of {model.expected} outputs matched"
        if model.missing:
            names = [f"{target.category}/{target.stem}" for target in model.missing[:_MISSING_SHOWN]]
            more = len(model.missing) - len(names)
            yield f"  {len(model.missing)} missing: {', '.join(names)}" + (f" and {more} more" if more else "")
        for problem in model.problems:
            yield f"  {problem.path} {problem.reason}"
        for match in model.flagged:
            yield f"  Judged all the same: {match.path} {match.warning}"
        if model.lacking:
            yield f"  Cases without a usable output get the lowest score: {model.lacking}."
    for problem in report.problems:
        yield f"{problem.path} {problem.reason}"
    for code, count in report.other_languages.items():
        yield f"{count:,} files for {language_name(code)} are left out. --language {code} takes those."
