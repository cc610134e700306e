"""Tables for the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from typing import Any

from benchmarks.protocols.base import Protocol
from judging.agreement.card import Entry
from judging.agreement.rows import agreement_rows

IN_SAMPLE = (
    "The judge was trained on the sources of {} of these outputs, so these figures flatter it and are not kept. "
    "`editrank report_card` has its held-out figures."
)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are aligned left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = (
        [(str.ljust if at < left else str.rjust)(cell, widths[at]) for at, cell in enumerate(row)] for row in rows
    )
    return "\n".join("  ".join(cells).rstrip() for cells in aligned)


def agreement_table(report: dict[str, Any], protocol: Protocol) -> str:
    title = "{set}: {outputs:,} outputs of {sources:,} sources, rated by {rated_by}".format_map(report)
    rest = f" ({report['unscored']:,} more are rated and have no score)" if report["unscored"] else ""
    rows = [("", "Value", "95% interval", "n", "Published formula"), *map(astuple, agreement_rows(report, protocol))]
    return f"{title}{rest}\n{table(rows)}"


def probe_table(rows: Iterable[dict[str, Any]], protocol: Protocol) -> str:
    labels = {one.key: one.label for one in protocol.dimensions}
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
    return table([("Probe", "Against a good edit", "Right", "Mean change", ""), *lines], left=2)


def card_sections(entries: Iterable[Entry], protocol: Protocol) -> Iterator[str]:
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
                yield f"{entry['name']}\n{table([(name.replace('_', ' '), str(data[name])) for name in data])}"
