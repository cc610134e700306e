"""A report as `validate --json` and the API give it."""

from collections import Counter
from typing import Any

from leaderboard.intake.report import ModelReport, Problem, Report


def summary(report: Report) -> dict[str, Any]:
    models = [
        {
            "name": model.name,
            "language": model.language,
            "matched": len(model.matched),
            "expected": model.expected,
            "missing": _missing_ids(model),
            "problems": _problems(model.problems),
            "warnings": [{"path": match.path, "reason": match.flag} for match in model.flagged],
        }
        for model in report.models
    ]
    return {
        "ok": report.ok,
        "models": models,
        "problems": _problems(report.problems),
        "hints": report.hints,
        "notices": report.notices,
    }


def _missing_ids(model: ModelReport) -> list[str]:
    """An id that several categories use comes with its category."""
    everything = [*model.missing, *model.unreadable, *(match.target for match in model.matched)]
    uses = Counter(target.stem for target in everything)
    return [one.stem if uses[one.stem] == 1 else f"{one.category}/{one.stem}" for one in model.missing]


def _problems(problems: list[Problem]) -> list[dict[str, str]]:
    return [{"path": problem.path, "reason": problem.reason} for problem in problems]
