"""Turn a report into the JSON that `validate --json` and the API return."""

from collections import Counter
from typing import Any

from editrank.outputs.report import ModelReport, Problem, Report


def summary(report: Report) -> dict[str, Any]:
    return {
        "ok": report.ok,
        "models": [_model_summary(model) for model in report.models],
        "problems": _problems(report.problems),
        "hints": report.hints,
        "notices": report.notices,
        "ignored": report.ignored,
        "other_languages": report.other_languages,
    }


def _model_summary(model: ModelReport) -> dict[str, Any]:
    return {
        "name": model.name,
        "needs_name": model.needs_name,
        "language": model.language,
        "matched": len(model.matched),
        "expected": model.expected,
        "missing": _missing_ids(model),
        "problems": _problems(model.problems),
        "warnings": [{"path": match.path, "reason": match.flag} for match in model.flagged],
    }


def _missing_ids(model: ModelReport) -> list[str]:
    """List the ids of the missing outputs. An id that several categories use comes with its category."""
    targets = [*model.missing, *model.unreadable, *(match.target for match in model.matched)]
    uses = Counter(target.stem for target in targets)
    return [target.stem if uses[target.stem] == 1 else f"{target.category}/{target.stem}" for target in model.missing]


def _problems(problems: list[Problem]) -> list[dict[str, str]]:
    return [{"path": problem.path, "reason": problem.reason} for problem in problems]
