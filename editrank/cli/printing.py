"""What the commands write in a terminal."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from editrank.agreement.rows import agreement_rows
from editrank.cases.languages import language_name
from editrank.judges.card import Entry
from editrank.outputs.report import ModelReport, Report
from editrank.protocols.base import Protocol

IN_SAMPLE = (
    "The judge was trained on the sources of {} of these outputs, so these figures flatter it and are not kept. "
    "`editrank report_card` has its held-out figures."
)

#: Wider than any table, so that no line is wrapped or cut.
_UNLIMITED_WIDTH = 1_000_000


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


def agreement_table(report: dict[str, Any], protocol: Protocol) -> str:
    title = "{set}: {outputs:,} outputs of {sources:,} sources, rated by {rated_by}".format_map(report)
    if report["unscored"]:
        title += f" ({report['unscored']:,} more are rated and have no score)"

    header = ("", "Value", "95% interval", "n", "Published formula")
    rows = [astuple(row) for row in agreement_rows(report, protocol)]
    return f"{title}\n{table([header, *rows])}\nAgreement is Spearman's rank correlation. The other figures are shares."


def probe_table(rows: Iterable[dict[str, Any]], protocol: Protocol) -> str:
    labels = {dimension.key: dimension.label for dimension in protocol.dimensions}
    header = ("Probe", "Against a good edit", "Right", "Mean change", "")
    lines = [
        (
            row["label"],
            f"{labels[row['dimension']]} {row['must']}",
            f"{row['right']} of {row['cases']}",
            f"{row['mean_change']:+.2f}",
            "passed" if row["passed"] else "FAILED",
        )
        for row in rows
    ]
    return table([header, *lines], left=2)


def card_sections(entries: Iterable[Entry], protocol: Protocol) -> Iterator[str]:
    """A block of text for each entry of a report card."""
    for entry in entries:
        data = entry["data"]
        match entry["kind"]:
            case "agreement":
                yield f"{agreement_table(data, protocol)}\n{data['note']}".strip()
            case "probes":
                yield f"Probes on {entry['name']}\n{probe_table(data['rows'], protocol)}\n{data['note']}".strip()
            case "speed":
                yield f"Speed on {entry['name']}: {data['seconds']:g} s an output"
            case _:
                facts = [(name.replace("_", " "), str(value)) for name, value in data.items()]
                yield f"{entry['name']}\n{table(facts)}"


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
