"""The commands that measure a judge: report_card, agreement and check_judge, with their flags and tables."""

from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any

from benchmarks.services.versions import choose_language, latest_version
from editrank.agreement.readers import folder
from editrank.agreement.readers.tables import BESIDE_RATINGS
from editrank.agreement.sets import RatedSet
from editrank.agreement.tables import agreement_rows
from editrank.cases.tables.decoding import log_notice, offering_encoding
from editrank.cases.tables.reader import has_columns
from editrank.cli.command import add_json_argument, positive
from editrank.cli.printing import fail, print_json, say, show, table
from editrank.errors import RefusalError
from editrank.judges import usual_protocol
from editrank.judges.card import Entry
from editrank.media.facts import Kind
from editrank.progress import progress_bar
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.protocols.base import Protocol
from judging.models import Judge
from judging.services import measuring
from judging.services.judges import default_judge_name, known_judges, register_judge
from judging.services.report_cards import report_card
from leaderboard.management.host import SiteCommand, board_judge
from leaderboard.operations.starter import exact_edits

_IN_SAMPLE = (
    "The judge was trained on the sources of {} of these outputs, so these figures flatter it and are not kept. "
    "`editrank report_card` has its held-out figures."
)
_READOUT = """\
The readout {readout} equals its reference on {equal} of {compared}.
Unparsed replies: {unparsed}. Largest difference: {largest_difference}.
{cases_per_second:g} cases a second, against {reference_cases_per_second:g}. Peak memory {peak_memory_mb:,} MB.
"""
_PRECISION = """\
In {precision}, the scores of {compared} outputs move by {mean_difference} on average and {largest_difference} at most.
Their rank correlation with those in the usual precision is {rank_correlation}.
"""


def add_protocol_arguments(parser: ArgumentParser) -> None:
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


def _agreement_table(report: dict[str, Any], protocol: Protocol) -> str:
    title = "{set}: {outputs:,} outputs of {sources:,} sources, rated by {rated_by}".format_map(report)
    if report["unscored"]:
        title += f" ({report['unscored']:,} more are rated and have no score)"

    header = ("", "Value", "95% interval", "n", "Published formula")
    rows = [astuple(row) for row in agreement_rows(report, protocol)]
    return f"{title}\n{table([header, *rows])}\nAgreement is Spearman's rank correlation. The other figures are shares."


def _probe_table(rows: Iterable[dict[str, Any]], protocol: Protocol) -> str:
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
                yield f"{_agreement_table(data, protocol)}\n{data['note']}".strip()
            case "probes":
                yield f"Probes on {entry['name']}\n{_probe_table(data['rows'], protocol)}\n{data['note']}".strip()
            case "speed":
                yield f"Speed on {entry['name']}: {data['seconds']:g} s an output"
            case _:
                facts = [(name.replace("_", " "), str(value)) for name, value in data.items()]
                yield f"{entry['name']}\n{table(facts)}"


class ReportCardCommand(SiteCommand):
    help = "Prints what has been measured of a judge, as its page shows it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("judge", metavar="J")
        add_protocol_arguments(parser)
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        judge = chosen_judge(options, options["judge"])
        card = report_card(judge)

        if options["json"]:
            print_json({"fingerprint": judge.fingerprint, "entries": card.entries})
        else:
            sections = card_sections(card.entries, judge.protocol)
            show("\n\n".join([f"{judge}\n{card.trust}", *sections]))


class AgreementCommand(SiteCommand):
    help = "Measures how far a judge agrees with ratings, and keeps the result on the judge's page."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "set",
            metavar="SET",
            help="a benchmark folder with ratings, a table of ratings or pairs, "
            "or imagenhub, genai-bench or editreward-bench (by name, or their folder)",
        )
        add("--judge", metavar="J", help="a judge, or one of those in the ready scores")
        add("--scores", type=Path, metavar="FILE", help="ready scores, instead of running a judge")
        add("--sources", type=positive, metavar="N", help="judge only a sample of N source pictures")
        add("--encoding", metavar="E", help="of the CSV files, such as windows-1252 (default: UTF-8)")
        add_protocol_arguments(parser)
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        protocol = chosen_protocol(options)
        with offering_encoding("--encoding windows-1252"):
            report = _measure(options, protocol)

        if options["json"]:
            print_json(report)
        else:
            fingerprint = report["fingerprint"][:12] if report["fingerprint"] else "(ready scores)"
            show(f"{report['judge']} {fingerprint}")
            show(_agreement_table(report, protocol))

        if report["seen_in_training"]:
            say(_IN_SAMPLE.format(report["seen_in_training"]))
        if report["failed"]:
            fail(f"The judge failed on {report['failed']} outputs, so these figures are partial and are not kept.")


def _measure(options: dict[str, Any], protocol: Protocol) -> dict[str, Any]:
    """Use ready scores if they were named, or if the set has its own and no pictures. Otherwise run the judge."""
    name = options["judge"]
    own_scores = Path(options["set"], BESIDE_RATINGS)

    judge = None
    if not options["scores"] and not own_scores.exists():
        judge = chosen_judge(options, name)  # a wrong judge is refused before any set is downloaded

    with measuring.rated_set(options["set"], protocol, options["encoding"]) as rated:
        if options["scores"] or (own_scores.exists() and not rated.items):
            if options["sources"] or options["language"]:
                raise RefusalError("--sources and --language are for a judge that runs, and these scores are ready.")
            if name and not options["scores"] and not has_columns(own_scores, ["judge"], options["encoding"]):
                raise RefusalError(f"{name} cannot run without pictures, and {own_scores} does not name its judge.")

            table = options["scores"] or own_scores
            return measuring.agreement_of_scores(rated, table, name, protocol, options["encoding"])

        if own_scores.exists():
            log_notice(f"The set has pictures, so a judge runs. To use {own_scores} instead, give it as --scores.")
        judge = judge or chosen_judge(options, name)
        with progress_bar("Judging") as progress:
            return measuring.agreement_of_judge(rated, judge, options["sources"], progress)


class CheckJudgeCommand(SiteCommand):
    help = "Checks a judge's fast readout against its reference, and runs the probes. Exits with 1 if either fails."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("judge", metavar="J")
        add("--set", type=Path, metavar="FOLDER", help="a benchmark folder with good edits (default: the starter's)")
        add("--cases", type=positive, default=20, metavar="N", help="at most N cases (default: 20)")
        add(
            "--compare",
            type=positive,
            metavar="N",
            help="cases for the comparison with the reference (default: --cases)",
        )
        add(
            "--precision",
            action="store_true",
            help="also load the judge in its usual precision, and compare the scores",
        )
        add_protocol_arguments(parser)
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        judge = chosen_judge(options, options["judge"])
        rated = _set_of_good_edits(options["set"], judge.protocol)

        items = measuring.good_edits_for(judge, rated, options["compare"] or options["cases"])
        precision = None
        if options["precision"]:
            with progress_bar("Comparing precisions") as progress:
                precision = measuring.compare_precisions(judge, items, progress)
        if precision and not options["json"]:
            show(_PRECISION.format_map(precision))

        with progress_bar("Comparing") as progress:
            readout = measuring.compare_readouts(judge, items, progress)
        if readout and not options["json"]:
            show(_READOUT.format_map(readout))
        if options["compare"] and not readout and not precision:
            say(f"--compare has no effect, since {judge.name} has only one way to its scores.")

        with progress_bar("Probing") as progress:
            report = measuring.probe_judge(rated, judge, options["cases"], progress)
        probes_passed = report["ok"]
        readout_passed = readout is None or readout["ok"]

        if options["json"]:
            print_json(report | {"readout": readout, "precision": precision, "ok": probes_passed and readout_passed})
        else:
            show(f"{judge} on {rated.name}\n{_probe_table(report['probes'], judge.protocol)}")
            show(f"{report['seconds_per_output']:g} s an output on {report['hardware']}")

        if report["seen_in_training"]:
            say(_IN_SAMPLE.format(report["seen_in_training"]))
        if not probes_passed:
            fail("The judge failed at least one probe.")
        if not readout_passed:
            fail("The fast readout differs from its reference.")


def _set_of_good_edits(path: Path | None, protocol: Protocol) -> RatedSet:
    if path:
        return folder.read(path, folder.find_ratings(path), protocol)
    if protocol.medium != Kind.IMAGE:
        raise RefusalError(
            f"The protocol {protocol.key} judges videos, and the starter has only pictures. "
            "Name a benchmark folder with good edits of videos with --set."
        )
    return exact_edits()
