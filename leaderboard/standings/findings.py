"""What the sentences above a board's table say: which model is best, how surely, and what not editing scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from editrank.protocols.arithmetic import OVERALL, STRICT
from editrank.results.intervals import THIN_CASES
from leaderboard.standings.pairs import Doubt
from leaderboard.standings.tables import Gap, Row, Table, with_gaps

#: How many rivals are named. The others are counted.
NAMED_RIVALS = 3


@dataclass(frozen=True)
class Lead:
    """The best of the models that are shown, and how it compares with the others that are shown."""

    row: Row
    #: Whether another model has the same score.
    tied: bool
    #: The models that it is not clearly ahead of, best first, each with the reason.
    rivals: list[tuple[Row, Doubt]]
    #: How many removed entries it is not clearly ahead of.
    removed_rivals: int
    #: Whether the cases are too few for an interval, and so for any claim about the lead.
    too_few_cases: bool
    has_second_judge: bool

    @property
    def clear(self) -> bool:
        return not self.rivals and not self.removed_rivals

    @property
    def rival_names(self) -> str:
        """The rivals against which the lead could be chance, as they are listed in a sentence."""
        return _names([row for row, doubt in self.rivals if doubt == Doubt.CHANCE], self.removed_rivals)

    @property
    def failed_checks(self) -> list[tuple[str, str]]:
        """The other rivals' names, grouped by the check that the lead fails, with the words that say so."""
        rows_by_failure: dict[str, list[Row]] = {}
        for row, doubt in self.rivals:
            if doubt != Doubt.CHANCE:
                rows_by_failure.setdefault(doubt.words, []).append(row)
        return [(_names(rows), failure) for failure, rows in rows_by_failure.items()]


def _names(rows: Sequence[Row], removed: int = 0) -> str:
    """List rows in a sentence, such as "A, B, C and 2 more"."""
    names = [row.name for row in rows[:NAMED_RIVALS]]
    if unnamed_count := len(rows) - len(names):
        names.append(f"{unnamed_count} more")
    if removed:
        names.append(f"{removed} removed {pluralize(removed, 'entry,entries')}")
    return get_text_list(list(names), "and")


@dataclass(frozen=True)
class Unedited:
    """The score of the baseline, which returns the original, where it is at least as high as some model's."""

    score: float
    #: How many of the models shown score no higher.
    no_better: int
    #: Whether fewer of them do so by the strict score, which is then the better guide.
    strict_helps: bool


@dataclass(frozen=True)
class Findings:
    """What can be said of a table. It names no model but those that are shown."""

    #: How many models are shown, and whether a filter leaves out any. The lead is then only one among those shown.
    shown: int
    partial: bool
    cases: int
    #: None with fewer than two lines shown, and if a removed entry was ahead of all that are.
    lead: Lead | None
    #: None if every model shown beats the baseline.
    unedited: Unedited | None

    @property
    def few_cases(self) -> bool:
        return 0 < self.cases < THIN_CASES


def findings(table: Table, metric: str = OVERALL, rows: Sequence[Row] | None = None) -> Findings:
    """Sum up a table that is ranked by this metric. `rows` are those that pass the filters, and by default all."""
    ranked = table.ranked
    shown = ranked if rows is None else [row for row in rows if row.place]

    return Findings(
        shown=len(shown),
        partial=len(shown) < len(ranked),
        cases=ranked[0].figures.cases if ranked else 0,
        lead=_lead(table, metric, shown),
        unedited=_unedited(table.baseline, metric, shown),
    )


def _lead(table: Table, metric: str, shown: Sequence[Row]) -> Lead | None:
    lines = with_gaps(shown, table.gaps)
    if len(lines) < 2 or isinstance(lines[0], Gap):
        return None

    best = lines[0]
    shown_standings = {row.standing for row in shown}
    rivals = table.rivals(best)

    return Lead(
        row=best,
        tied=lines[1].place == best.place,
        rivals=[(row, doubt) for row, doubt in rivals if row.standing in shown_standings],
        # Its worst place counts itself, and every entry that it is not clearly ahead of.
        removed_rivals=best.worst - 1 - len(rivals),
        too_few_cases=not best.figures.scores[metric].freedom,
        has_second_judge=table.second is not None,
    )


def _unedited(baseline: Row | None, metric: str, shown: Sequence[Row]) -> Unedited | None:
    if baseline is None:
        return None

    no_better = _count_no_better(shown, baseline, metric)
    if not no_better:
        return None

    strict_helps = _count_no_better(shown, baseline, STRICT) < no_better
    return Unedited(baseline.figures.scores[metric].value, no_better, strict_helps)


def _count_no_better(rows: Sequence[Row], baseline: Row, metric: str) -> int:
    baseline_score = baseline.figures.scores[metric].value
    return sum(1 for row in rows if row.figures.scores[metric].value <= baseline_score)
