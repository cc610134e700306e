"""What the sentences above a board's table say: which model is best, how surely, and what not editing scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.text import get_text_list

from leaderboard.standings.ranking.metrics import OVERALL, STRICT
from leaderboard.standings.ranking.resampling import THIN_CASES
from leaderboard.standings.tables import Row, Table

#: How many rivals are named. The others are counted.
NAMED_RIVALS = 3


@dataclass(frozen=True)
class Lead:
    """The best of the models that are shown, and how it compares with the others that are shown."""

    row: Row
    runner_up: Row
    #: The models that it is not clearly ahead of, best first.
    rivals: list[Row]
    #: Whether the cases are too few for an interval, and so for any claim about the lead.
    too_few_cases: bool

    @property
    def tied(self) -> bool:
        return self.runner_up.place == self.row.place

    @property
    def clear(self) -> bool:
        return not self.rivals

    @property
    def rival_names(self) -> str:
        """The rivals as they are listed in a sentence, such as "A, B, C and 2 more"."""
        names = [row.name for row in self.rivals[:NAMED_RIVALS]]
        if unnamed_count := len(self.rivals) - len(names):
            names.append(f"{unnamed_count} more")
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

    #: How many models are shown, and how many take a rank.
    shown: int
    models: int
    #: How many of the ranked models are not public today. Only a past table has any.
    gone: int
    #: Whether first place belongs to those alone.
    leader_gone: bool
    #: Whether the places count all of those.
    places_kept: bool
    cases: int
    #: None with fewer than two models shown.
    lead: Lead | None
    #: None if every model shown beats the baseline.
    unedited: Unedited | None

    @property
    def partial(self) -> bool:
        """Whether some ranked models are not shown. The lead is then only a lead among the others."""
        return self.shown < self.models

    @property
    def few_cases(self) -> bool:
        return 0 < self.cases < THIN_CASES


def findings(table: Table, metric: str = OVERALL, rows: Sequence[Row] | None = None) -> Findings:
    """Sum up a table that is ranked by this metric. `rows` are those that pass the filters, and by default all."""
    public = table.ranked
    shown = public if rows is None else [row for row in rows if row.place]
    gone = table.models - len(public)

    return Findings(
        shown=len(shown),
        models=table.models,
        gone=gone,
        leader_gone=gone > 0 and all(row.place > 1 for row in public),
        places_kept=table.places_kept or not public,
        cases=public[0].figures.cases if public else 0,
        lead=_lead(table, metric, shown),
        unedited=_unedited(table.baseline, metric, shown),
    )


def _lead(table: Table, metric: str, shown: Sequence[Row]) -> Lead | None:
    if len(shown) < 2:
        return None

    best, runner_up = shown[:2]
    shown_standings = {row.standing for row in shown}
    rivals = [row for row in table.rivals(best) if row.standing in shown_standings]

    return Lead(
        row=best,
        runner_up=runner_up,
        rivals=rivals,
        too_few_cases=not best.figures.scores[metric].freedom,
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
