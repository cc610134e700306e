"""Tables and report cards as plain text for the terminal."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from editrank.agreement.rows import agreement_rows
from editrank.judges.card import Entry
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
