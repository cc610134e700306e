"""A judge's report card: its entries as they are stored and shipped, and how far they say to trust the judge."""

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal, TypedDict

from editrank.judges import nvidia
from editrank.judges.base import JudgeKind
from editrank.text import format_score

#: The rank correlations with people from which a judge agrees "in part" and "well". Good raters reach about 0.7.
PARTIAL_CORRELATION = 0.3
GOOD_CORRELATION = 0.6
#: The same for the share of pairs in which it prefers what people prefer. Chance gives 0.5.
PARTIAL_SHARE = 0.6
GOOD_SHARE = 0.75

Level = Literal["good", "partial", "poor", "unknown"]

_SUMMARIES: dict[Level, str] = {
    "good": "It agrees well with people, so its scores are a good guide.",
    "partial": "It agrees with people only in part, so take its scores as a rough guide.",
    "poor": "It barely agrees with people, so do not rely on its scores.",
    "unknown": "How well it agrees with people has not been established here.",
}
_DEMONSTRATION = "It is only a demonstration, so do not quote its scores."
_FOOLED = "It failed some simple cheat tests."


class Entry(TypedDict):
    """One result on a report card. A later entry of the same kind and name replaces it."""

    #: "agreement", "probes", "speed" or "training".
    kind: str
    name: str
    data: dict[str, Any]


def agreement_entry(report: dict[str, Any], note: str = "") -> Entry:
    name = f"{report['set']}, rated by {report['rated_by']}"
    return Entry(kind="agreement", name=name, data=report | {"note": note})


def probes_entry(name: str, rows: list[dict[str, Any]], note: str = "") -> Entry:
    return Entry(kind="probes", name=name, data={"rows": rows, "note": note})


def speed_entry(seconds: Sequence[float]) -> Entry:
    """The median of the times that outputs took, under the name of this machine's hardware."""
    data = {"seconds": round(median(seconds), 3), "outputs": len(seconds)}
    return Entry(kind="speed", name=_hardware(), data=data)


def shipped_entries(kind: JudgeKind | None, fingerprint: str) -> list[Entry]:
    """The entries that came with a judge. They count only for the fingerprint that they were measured on.

    For the sake of old boards, an earlier release's card lies beside the judge's, with its fingerprint in its name.
    """
    if kind is None or kind.card is None:
        return []

    for file in (kind.card, kind.card.with_stem(f"{kind.card.stem}-{fingerprint[:12]}")):
        if file.exists():
            shipped = json.loads(file.read_text("utf-8"))
            if shipped["fingerprint"] == fingerprint:
                return list(shipped["entries"])
    return []


def _hardware() -> str:
    processor = f"{os.cpu_count()} {platform.machine()} cores"
    gpus = nvidia.gpu_names()
    return f"{processor} beside {gpus[0]}" if gpus else f"{processor}, no GPU"


@dataclass(frozen=True)
class Trust:
    """The conclusion of a report card."""

    level: Level
    #: The verdict, in one or two sentences with no figure.
    summary: str
    #: The figure behind the verdict, with its meaning. Empty if nothing was measured.
    evidence: str = ""


def assess(entries: Sequence[Entry], *, demonstration: bool = False) -> Trust:
    """Judge a judge by the largest set that people rated. Ratings by a model never count."""
    level: Level = "unknown"
    evidence = ""
    for report in reports_by_people(entries):
        level, evidence = _read_report(report)
        if evidence:
            break

    if demonstration:
        return Trust("poor", _DEMONSTRATION, evidence)

    summary = _SUMMARIES[level]
    probes = [row for entry in entries if entry["kind"] == "probes" for row in entry["data"]["rows"]]
    if not all(row["passed"] for row in probes):
        summary += f" {_FOOLED}"
        if level == "good":
            level = "partial"
    return Trust(level, summary, evidence)


def reports_by_people(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """The agreement reports on sets that people rated, the largest first."""
    reports = [entry["data"] for entry in entries if entry["kind"] == "agreement"]
    by_people = [report for report in reports if report["rated_by"] == "people"]
    return sorted(by_people, key=lambda report: -report["outputs"])


def _read_report(report: dict[str, Any]) -> tuple[Level, str]:
    """The level by the report's rank correlation, or else by its share of pairs, with that figure in words."""
    opening = f"On {report['outputs']:,} edits that people rated,"

    correlation = report["spearman"].get("overall")
    if correlation:
        evidence = (
            f"{opening} its agreement is {format_score(correlation['value'])}, where 0 is chance and 1 is perfect."
        )
        among_people = (report["raters"] or {}).get("spearman")
        if among_people:
            evidence += f" People reach {format_score(among_people['value'])} with each other."
        return _level(correlation, 0, PARTIAL_CORRELATION, GOOD_CORRELATION), evidence

    pairs = (report["pairwise"] or {}).get("without_ties")
    if pairs:
        evidence = f"{opening} it picks the same edit as they do in {pairs['value']:.0%} of pairs. Chance gives 50%."
        return _level(pairs, 0.5, PARTIAL_SHARE, GOOD_SHARE), evidence

    return "unknown", ""


def _level(estimate: dict[str, Any], chance: float, partial: float, good: float) -> Level:
    """A high figure from a few ratings may be luck, so the interval's lower end must support it too."""
    value = estimate["value"]
    lowest = estimate["low"]

    if value < partial:
        return "poor"
    if lowest is None or lowest <= chance:
        return "unknown"
    if value >= good and lowest >= partial:
        return "good"
    return "partial"
