"""What the commands write in a terminal: messages, JSON, tables, and the report of a check.

Results go to standard output and all else to standard error, so that `--json` prints one object and nothing more.
"""

import io
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from rich.console import Console
from rich.table import Table
from rich.text import Text

from editrank.cases.languages import language_name
from editrank.errors import writing_to
from editrank.outputs.report import ModelReport, Report
from editrank.outputs.run_facts import Cause
from editrank.protocols.arithmetic import OVERALL, STRICT
from editrank.text import format_score

#: Wider than any table, so that no line is wrapped or cut.
_UNLIMITED_WIDTH = 1_000_000
#: The most lines of one list in a report.
_SHOWN = 12
_CAUSES: dict[Cause, str] = {"refused": "Refused", "error": "Errors", "": "Missing"}


def show(text: str) -> None:
    """Write a result."""
    sys.stdout.write(text.removesuffix("\n") + "\n")


def say(text: str) -> None:
    """Write a remark or a warning."""
    sys.stderr.write(text.removesuffix("\n") + "\n")


def write_file(path: Path, content: bytes) -> None:
    """Write a result to the file that the user has named, and make its folder if need be."""
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def print_json(value: dict[str, Any]) -> None:
    show(json.dumps(value, indent=2, allow_nan=False))


def fail(message: str, status: int = 1) -> NoReturn:
    """End the command. The status is 1 if it was refused or has failed, and 2 for wrong usage."""
    say(message)
    sys.exit(status)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Align rows of cells by their width on screen. The first `left` columns are aligned left, and the others right."""
    grid = Table.grid(padding=(0, 2))
    for column in range(len(rows[0]) if rows else 0):
        grid.add_column(justify="left" if column < left else "right")
    for row in rows:
        grid.add_row(*map(Text, row))  # rich would read a plain string as markup

    output = io.StringIO()
    Console(file=output, width=_UNLIMITED_WIDTH, height=1, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def score_cell(score: float | None) -> str:
    """A score with two decimals, or a dash where the dimension does not apply."""
    return "-" if score is None else format_score(score)


def headline_first(headline: str) -> list[str]:
    """The keys of the two totals, beginning with the one that ranks."""
    return [headline, STRICT if headline == OVERALL else OVERALL]


def report_lines(report: Report) -> Iterator[str]:
    """Each model's result, and then whatever concerns the files as a whole."""
    languages = {model.language for model in report.models}
    first_of = {id(run): runs[0] for runs in report.runs_by_model() for run in runs}
    for model in report.models:
        name = f"{model.name} ({model.language})" if len(languages) > 1 else model.name
        if model.run_of:
            name += f", a run of {model.run_of}"

        lines = list(_model_lines(name, model))
        first = first_of[id(model)]
        if first is not model and len(lines) > 1 and lines[1:] == list(_model_lines(name, first))[1:]:
            lines[1:] = [f"  It lacks the same outputs as {first.name}."]
        yield from lines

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

    for cause, title in _CAUSES.items():
        yield from _listing(title, [f"{target.category}/{target.stem}" for target in model.missing_for(cause)])
    yield from _listing("Cannot be used", [f"{problem.path} {problem.reason}" for problem in model.problems])
    yield from _listing(
        "Warnings (these files are still scored)", [f"{match.path} {match.flag}" for match in model.flagged]
    )
    if model.lacking:
        yield f"  Cases without a usable output get the lowest score: {model.lacking}."


def _category_table(model: ModelReport) -> str:
    columns = {
        "Matched": Counter(match.target.category for match in model.matched),
        **{
            title: Counter(target.category for target in model.missing_for(cause))
            for cause, title in _CAUSES.items()
            if not cause or model.missing_for(cause)
        },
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
