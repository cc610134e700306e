"""A judge's report card: what came with the judge, and what was measured on this site."""

import json
import logging
from dataclasses import dataclass
from typing import Any

from benchmarks.protocols import DEFAULT_PROTOCOL, get_protocol
from judging.agreement.card import Entry
from judging.backends.base import JudgeUnavailableError
from judging.models import Judge, Measurement
from judging.services import papers
from judging.services.judges import known_judges, register_judge

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReportCard:
    about: str
    entries: list[Entry]
    demonstration: bool = False
    #: The judge's name in its benchmark's paper, if it is that paper's method.
    published_as: str = ""
    #: The model that is asked with the authors' prompts, if it or its settings are not the paper's.
    stand_in_model: str = ""

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self.entries if entry["kind"] == kind]

    @property
    def against_people(self) -> str:
        """One sentence, from the largest set that people rated."""
        reports = [entry["data"] for entry in self.of_kind(Measurement.Kind.AGREEMENT)]
        by_people = sorted((one for one in reports if one["rated_by"] == "people"), key=lambda one: -one["outputs"])
        return next(filter(None, map(_sentence, by_people)), "Its agreement with people has not been measured here.")

    @property
    def trust(self) -> str:
        return f"{self.about} {self.against_people}".strip()


def _sentence(report: dict[str, Any]) -> str:
    where = f"On {report['outputs']:,} outputs of {report['set']}"
    if found := report["spearman"].get("overall"):
        interval = "" if found["low"] is None else f" (95% interval {found['low']:.2f} to {found['high']:.2f})"
        among = (report["raters"] or {}).get("spearman")
        others = f", where people reach {among['value']:.2f} with each other" if among else ""
        return f"{where} its rank correlation with people is {found['value']:.2f}{interval}{others}."
    if found := (report["pairwise"] or {}).get("without_ties"):
        return f"{where} it prefers what people prefer in {found['value']:.0%} of pairs, where chance gives 50%."
    return ""


def report_card(judge: Judge) -> ReportCard:
    kind = known_judges().get(judge.name)
    entries: list[Entry] = []
    if kind and kind.card and kind.card.exists():
        shipped = json.loads(kind.card.read_text("utf-8"))
        entries += shipped["entries"] if shipped["fingerprint"] == judge.fingerprint else []
    for one in judge.measurements.order_by("pk"):
        entries.append(Entry(kind=one.kind, name=one.name, data=one.data))
    latest = {(entry["kind"], entry["name"]): entry for entry in entries}
    return ReportCard(
        about=kind.about if kind else "",
        entries=list(latest.values()),
        demonstration=bool(kind and kind.demonstration),
        published_as=papers.published_as(judge),
        stand_in_model=papers.stand_in_model(judge),
    )


def register_judges_with_cards() -> None:
    """So that the page of a judge that came with a card shows it, although no board uses the judge."""
    for name, kind in known_judges().items():
        if kind.card is not None:
            try:
                register_judge(name, get_protocol(DEFAULT_PROTOCOL))
            except JudgeUnavailableError as error:
                logger.warning("The judge %s is not available: %s", name, error)


def add_to_card(judge: Judge, entry: Entry) -> None:
    judge.measurements.update_or_create(kind=entry["kind"], name=entry["name"], defaults={"data": entry["data"]})
