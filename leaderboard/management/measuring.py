"""What the commands that measure a judge share: the flags that choose it, and the tables of their results."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.services.versions import choose_language, latest_version
from editrank.agreement.tables import agreement_rows
from editrank.cli.printing import table
from editrank.errors import RefusalError
from editrank.judges import usual_protocol
from editrank.judges.card import Entry
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.protocols.base import Protocol
from judging.models import Judge
from judging.services.judges import default_judge_name, known_judges, register_judge
from leaderboard.management.host import board_judge

IN_SAMPLE = (
    "The judge was trained on the sources of {} of these outputs, so these figures flatter it and are not kept. "
    "`editrank report_card` has its held-out figures."
)


def add_protocol_arguments(parser: CommandParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--protocol", metavar="P", help=f"the protocol to judge under (default: {DEFAULT_PROTOCOL}, or the judge's own)"
    )
    either.add_argument(
        "--benchmark", metavar="S", help="take the protocol, and any reworded prompts, from this benchmark's board"
    )
    parser.add_argument("--language", metavar="L", help="with --benchmark: the board's language (default: en)")


def chosen_protocol(options: dict[str, Any]) -> Protocol:
    """The protocol that the options name, in its standard wording."""
    if options["benchmark"]:
        return latest_version(options["benchmark"]).protocol
    if options["language"]:
        raise RefusalError("--language chooses among a benchmark's boards, so it needs --benchmark.")
    if options["protocol"]:
        return get_protocol(options["protocol"])

    # The name may also be that of a column of ready scores.
    kind = known_judges().get(options.get("judge") or "")
    return usual_protocol(kind) if kind else get_protocol(DEFAULT_PROTOCOL)


def chosen_judge(options: dict[str, Any], name: str | None) -> Judge:
    """The stored judge called `name` under the options' protocol. A judge that does not serve it is refused.

    With --benchmark, the judge has the wording that it has on that board. Without a name, it is the board's judge,
    or else the protocol's default.
    """
    if options["benchmark"]:
        version = latest_version(options["benchmark"])
        language = choose_language(version, options["language"])
        return board_judge(version, language, name)

    protocol = chosen_protocol(options)
    return register_judge(name or default_judge_name(protocol), protocol)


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
