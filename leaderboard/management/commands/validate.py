from collections import Counter
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.errors import RefusalError
from benchmarks.services.versions import choose_language, latest_version
from leaderboard.intake.check import NothingToJudgeError
from leaderboard.intake.report import ModelReport, Problem, Report
from leaderboard.management.base import EditRankCommand, add_outputs_arguments, progress_bar, report_lines
from leaderboard.services import scoring


class Command(EditRankCommand):
    help = "Checks outputs against a benchmark without judging them. Exits with 1 unless all are there and sound."

    def add_arguments(self, parser: CommandParser) -> None:
        add_outputs_arguments(parser)

    def run(self, options: dict[str, Any]) -> None:
        version = latest_version(options["benchmark"])
        language = choose_language(version, options["language"])
        with progress_bar("Checking") as progress:
            report = scoring.validate(options["outputs"], version, language, progress)
        if options["json"]:
            self.print_json(_report_json(report))
        else:
            self.stdout.write("\n".join(report_lines(report)))
        if not report.ok:
            self.fail("Some outputs are missing or cannot be used. The rest can be scored or uploaded as they are.")

    def refusal_json(self, error: RefusalError) -> dict[str, Any]:
        report = error.report if isinstance(error, NothingToJudgeError) else Report()
        return _report_json(report) | {"error": str(error)}


def _report_json(report: Report) -> dict[str, Any]:
    models = [
        {
            "name": model.name,
            "matched": len(model.matched),
            "missing": _missing_ids(model),
            "problems": _problems_json(model.problems),
            "warnings": [{"path": match.path, "reason": match.warning} for match in model.flagged],
        }
        for model in report.models
    ]
    return {"ok": report.ok, "models": models, "problems": _problems_json(report.problems)}


def _missing_ids(model: ModelReport) -> list[str]:
    """An id that several categories use comes with its category."""
    everything = [*model.missing, *model.unreadable, *(match.target for match in model.matched)]
    uses = Counter(target.stem for target in everything)
    return [one.stem if uses[one.stem] == 1 else f"{one.category}/{one.stem}" for one in model.missing]


def _problems_json(problems: list[Problem]) -> list[dict[str, str]]:
    return [{"path": problem.path, "reason": problem.reason} for problem in problems]
