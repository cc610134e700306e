"""Printing the report of an intake check in a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from editrank.cases.languages import language_name
from editrank.outputs.report import ModelReport, Report
from leaderboard.management.printing import table

_SHOWN = 12


def report_lines(report: Report) -> Iterator[str]:
    """Each model's result, and then whatever concerns the files as a whole."""
    languages = {model.language for model in report.models}
    for model in report.models:
        name = f"{model.name} ({model.language})" if len(languages) > 1 else model.name
        yield from _model_lines(name, model)

    yield from _listing(
        "Files that belong to no model", [f"{problem.path} {problem.reason}" for problem in report.problems]
    )
    for code, count in report.other_languages.items():
        yield f"{count:,} files for {language_name(code)} are left out. --language {code} takes those."
    if report.settled:
        yield f"{report.settled:,} files are for cases that have their output already, and are left out."
    if report.ignored:
        yield f"Files that are no outputs, such as logs, are ignored: {report.ignored:,}."
    yield from report.notices
    yield from report.hints


def _model_lines(name: str, model: ModelReport) -> Iterator[str]:
    yield f"{name}: {len(model.matched)} of {model.expected} outputs matched"
    if model.lacking or model.flagged:
        for line in _category_table(model).splitlines():
            yield f"  {line}"

    yield from _listing("Missing", [f"{target.category}/{target.stem}" for target in model.missing])
    yield from _listing("Cannot be used", [f"{problem.path} {problem.reason}" for problem in model.problems])
    yield from _listing(
        "Warnings (these files are still scored)", [f"{match.path} {match.flag}" for match in model.flagged]
    )
    if model.lacking:
        yield f"  Cases without a usable output get the lowest score: {model.lacking}."


def _category_table(model: ModelReport) -> str:
    columns = {
        "Matched": Counter(match.target.category for match in model.matched),
        "Missing": Counter(target.category for target in model.missing),
        "Unusable": Counter(target.category for target in model.unreadable),
        "Warnings": Counter(match.target.category for match in model.flagged),
    }
    categories = sorted(set().union(*columns.values()))

    rows = [["Category", *columns]]
    for category in categories:
        cells = [str(counts[category] or "-") for counts in columns.values()]
        rows.append([category, *cells])
    return table(rows)


def _listing(title: str, lines: Sequence[str]) -> Iterator[str]:
    """The first few lines under a title, or nothing if there are none."""
    if lines:
        yield f"  {title}:"
    for line in lines[:_SHOWN]:
        yield f"    {line}"
    if len(lines) > _SHOWN:
        yield f"    and {len(lines) - _SHOWN:,} more; `editrank validate --json` lists them all"
