"""A judge's report card: what came with the judge, what was measured on this site, and whether it is a paper's."""

import logging
from dataclasses import dataclass
from typing import Any

from editrank.evaluation.judge import name_in_paper
from editrank.judges.base import JudgeKind, JudgeUnavailableError
from editrank.judges.card import Entry, Trust, assess, reports_by_people, shipped_entries
from editrank.protocols import DEFAULT_PROTOCOL, all_protocols, get_protocol
from editrank.text import format_score
from judging.models import Judge
from judging.services.judges import known_judges, register_judge

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReportCard:
    """All that a visitor is told about how far one judge can be trusted."""

    about: str
    entries: list[Entry]
    #: The judge's scores only show that the site works.
    demonstration: bool = False
    #: The judge's name in its benchmark's paper, if it is that paper's method.
    published_as: str = ""
    #: The model that is asked with the authors' prompts, if it or its settings are not the paper's.
    stand_in_model: str = ""
    #: What the judge is known to be bad at, one sentence each.
    limits: tuple[str, ...] = ()

    @property
    def assessment(self) -> Trust:
        """How far to trust the judge, in plain words."""
        return assess(self.entries, demonstration=self.demonstration)

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self.entries if entry["kind"] == kind]

    @property
    def trust(self) -> str:
        """For the terminal: what the judge is, and how far it agrees with people on the largest set that they rated."""
        sentences = filter(None, map(_agreement_sentence, reports_by_people(self.entries)))
        agreement = next(sentences, "Its agreement with people has not been measured here.")
        return f"{self.about} {agreement}".strip()


def _agreement_sentence(report: dict[str, Any]) -> str:
    """The report's rank correlation in words, or else its share of pairs. Empty if it has neither."""
    where = f"On {report['outputs']:,} outputs of {report['set']}"

    if correlation := report["spearman"].get("overall"):
        sentence = f"{where} its rank correlation with people is {format_score(correlation['value'])}"
        if correlation["low"] is not None:
            sentence += f" (95% interval {format_score(correlation['low'])} to {format_score(correlation['high'])})"

        raters = report["raters"]
        if raters and raters.get("spearman"):
            sentence += f", where people reach {format_score(raters['spearman']['value'])} with each other"
        return f"{sentence}."

    pairwise = report["pairwise"]
    if pairwise and pairwise.get("without_ties"):
        share = pairwise["without_ties"]["value"]
        return f"{where} it prefers what people prefer in {share:.0%} of pairs, where chance gives 50%."
    return ""


def report_card(judge: Judge) -> ReportCard:
    """The card of one fingerprint. A measurement made on this site replaces a shipped one of the same name."""
    kind = known_judges().get(judge.name)

    entries = shipped_entries(kind, judge.fingerprint)
    for measurement in judge.measurements.order_by("pk"):
        entries.append(Entry(kind=measurement.kind, name=measurement.name, data=measurement.data))
    latest = {(entry["kind"], entry["name"]): entry for entry in entries}

    return ReportCard(
        about=kind.about if kind else "",
        entries=list(latest.values()),
        demonstration=bool(kind and kind.demonstration),
        published_as=published_as(judge),
        stand_in_model=stand_in_model(judge),
        limits=kind.limits if kind else (),
    )


def published_as(judge: Judge) -> str:
    """The judge's name in the paper's tables. Empty unless its model, prompt and settings are all the paper's."""
    return name_in_paper(judge.description)


def stand_in_model(judge: Judge) -> str:
    """The model of a judge that is asked as the authors' script asks, but is not the paper's. Otherwise empty."""
    # Only a judge with the authors' prompts has this key. Its value is empty if the judge differs from the paper's.
    if judge.description.get("published_as") == "":
        return str(judge.description["model"])
    return ""


def unmeasured_card(kind: JudgeKind) -> ReportCard:
    """The card of a judge that this site has never set up."""
    return ReportCard(kind.about, [], demonstration=kind.demonstration, limits=kind.limits)


def register_judges_with_cards() -> None:
    """Store every judge that came with a card, so that its page shows the card even if no board uses the judge."""
    default = get_protocol(DEFAULT_PROTOCOL)
    for name, kind in known_judges().items():
        if kind.card is None:
            continue

        # A student that was trained under another protocol serves only that one.
        protocols = [protocol for protocol in (default, *all_protocols().values()) if kind.serves(protocol)]
        try:
            register_judge(name, protocols[0] if protocols else default)
        except JudgeUnavailableError as error:
            logger.warning("The judge %s is not available: %s", name, error)


def add_to_card(judge: Judge, entry: Entry) -> None:
    """Store an entry, in place of any earlier one of the same kind and name."""
    judge.measurements.update_or_create(kind=entry["kind"], name=entry["name"], defaults={"data": entry["data"]})
