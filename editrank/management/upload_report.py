"""The check of some outputs, for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks.languages import language_name
from editrank.management.printing import table
from leaderboard.intake.report import ModelReport, Report

_SHOWN = 12


def report_lines(report: Report) -> Iterator[str]:
    several = len({model.language for model in report.models}) > 1
    for model in report.models:
        name = f"{model.name} ({model.language})" if several else model.name
        yield f"{name}: {len(model.matched)} of {model.expected} outputs matched"
        if model.lacking or model.flagged:
            yield from (f"  {line}" for line in _by_category(model).splitlines())
        yield from _some("Missing", [f"{target.category}/{target.stem}" for target in model.missing])
        yield from _some("Cannot be used", [f"{problem.path} {problem.reason}" for problem in model.problems])
        yield from _some("Flagged, and judged all the same", [f"{match.path} {match.flag}" for match in model.flagged])
        if model.lacking:
            yield f"  Cases without a usable output get the lowest score: {model.lacking}."
    yield from _some("Of no model", [f"{problem.path} {problem.reason}" for problem in report.problems])
    for code, count in report.other_languages.items():
        yield f"{count:,} files for {language_name(code)} are left out. --language {code} takes those."
    if report.settled:
        yield f"{report.settled:,} files are for cases that have their output already, and are left out."
    yield from report.notices
    yield from report.hints


def _by_category(model: ModelReport) -> str:
    groups = (
        [one.target for one in model.matched],
        model.missing,
        model.unreadable,
        [one.target for one in model.flagged],
    )
    counts = [Counter(target.category for target in group) for group in groups]
    rows = ([name, *(str(count[name] or "-") for count in counts)] for name in sorted(set().union(*counts)))
    return table([["Category", "Matched", "Missing", "Unusable", "Flagged"], *rows])


def _some(title: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"  {title}:"
        yield from (f"    {line}" for line in lines[:_SHOWN])
    if more := len(lines[_SHOWN:]):
        yield f"    and {more:,} more; `editrank validate --json` lists them all"
