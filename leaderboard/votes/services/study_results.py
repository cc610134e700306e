"""What a study has found so far, and its table for a paper."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from editrank.results import latex
from editrank.results.votes.outcomes import Estimate, mean_of
from editrank.results.votes.tables import WINNERS
from editrank.text import format_score
from leaderboard.models import Event, Submission
from leaderboard.standings import contenders
from leaderboard.votes.models import NO_OPINION, RESULTS, Rater, Study
from leaderboard.votes.services import studies


@dataclass(frozen=True)
class Finding:
    """A model's mean rating, or its share of wins against one rival or all of them."""

    model: str
    rival: str
    estimate: Estimate
    #: How often it won, tied and lost. A rating has none.
    outcomes: tuple[int, ...] = ()


class _Answer(NamedTuple):
    """The columns of a `Vote` that the results need."""

    voter_id: int
    case_id: int
    first_id: int
    second_id: int
    answer: str
    is_own: bool


@dataclass(frozen=True)
class Progress:
    """How far a rater is. They are numbered in the order in which they began to answer."""

    rater: Rater
    number: int
    answered: int
    #: How many of those never count, since they were skipped or are on the rater's own model.
    not_counted: int


class _Listed(NamedTuple):
    """An entry that the study may still name."""

    submission_id: int
    name: str
    is_withdrawn: bool


def results_of(study: Study) -> "StudyResults":
    """They are cached until an answer, a rater or an entry changes, so callers share them and must not change them."""
    submissions = study.submissions.filter(hidden=False).select_related("editor").order_by("pk")
    own_ids = set(Submission.objects.owned_by(study.owner).values_list("pk", flat=True))
    listed = tuple(_listed(one, is_own=one.pk in own_ids) for one in submissions)

    changed_at = Study.objects.values_list("changed_at", flat=True).get(pk=study.pk)
    return _cached_results(study, listed, len(studies.items_of(study)), changed_at)


def _listed(submission: Submission, *, is_own: bool) -> _Listed:
    """Another's withdrawn entry has the name that was last public, since a later one is private."""
    if submission.published_at or is_own:
        return _Listed(submission.pk, submission.name, is_withdrawn=False)

    withdrawal = submission.events.filter(kind=Event.Kind.WITHDRAW).order_by("pk").last()
    past = contenders.details_at(submission, withdrawal.created_at) if withdrawal else None
    return _Listed(submission.pk, contenders.described_by(submission, past).name, is_withdrawn=True)


@lru_cache(maxsize=8)
def _cached_results(study: Study, listed: tuple[_Listed, ...], items: int, changed_at: datetime) -> "StudyResults":
    """`changed_at` is only there to be part of the cache's key."""
    return StudyResults(study, listed, items)


class StudyResults:
    """Answers stay when their entry goes. A withdrawn entry keeps its name, and a hidden or deleted one loses it."""

    def __init__(self, study: Study, listed: Sequence[_Listed], items: int) -> None:
        self.study = study
        self.is_rating = study.kind == Study.Kind.RATE
        #: How many a new rater gets.
        self.items = items

        rows = study.votes.exclude(answer="").order_by("pk").values_list(*_Answer._fields)
        answers = [_Answer(*row) for row in rows]
        opinions = [one for one in answers if one.answer not in NO_OPINION and not one.is_own]

        raters = {rater.voter_id: rater for rater in study.raters.all()}
        answer_counts = Counter(one.voter_id for one in answers)
        opinion_counts = Counter(one.voter_id for one in opinions)
        self.progress = [
            Progress(raters[voter_id], number, count, count - opinion_counts[voter_id])
            for number, (voter_id, count) in enumerate(answer_counts.items(), 1)
        ]

        self._votes = [one for one in opinions if raters[one.voter_id].counts]
        counted_voters = {one.voter_id for one in self._votes}
        self.counted_raters = [one.rater for one in self.progress if one.rater.voter_id in counted_voters]

        uses = Counter(one.name for one in listed)
        self._names = {pk: name if uses[name] == 1 else f"{name} #{pk}" for pk, name, _ in listed}
        self._withdrawn_ids = [one.submission_id for one in listed if one.is_withdrawn]

        answered_ids = {pk for one in answers for pk in (one.first_id, one.second_id)}
        self._removed_ids = sorted(answered_ids - self._names.keys())
        for number, pk in enumerate(self._removed_ids, 1):
            self._names[pk] = f"Removed entry {number}"

    def notes(self) -> list[str]:
        """What a reader of the table must know, for the page and the paper alike."""
        notes = [f"{self._names[pk]} has since been withdrawn." for pk in self._withdrawn_ids]
        notes += [f"{self._names[pk]} has since been hidden or deleted." for pk in self._removed_ids]

        if unfinished := sum(not rater.has_finished for rater in self.counted_raters):
            notes.append(f"Raters who are counted but have not finished: {unfinished}.")
        if left_out := sum(not one.rater.counts for one in self.progress):
            notes.append(f"Raters who are left out: {left_out}.")
        return notes

    def findings(self) -> list[Finding]:
        """Each model on its own, best first. In a comparison, each pair follows."""
        values: dict[tuple[int, int | None], list[tuple[_Answer, float]]] = defaultdict(list)
        for vote in self._votes:
            value = self._value(vote)
            values[vote.first_id, None].append((vote, value))
            if not self.is_rating:
                values[vote.second_id, None].append((vote, 1 - value))
                values[vote.first_id, vote.second_id].append((vote, value))
                values[vote.second_id, vote.first_id].append((vote, 1 - value))

        alone = {pk: self._finding(pk, None, rows) for (pk, rival), rows in values.items() if rival is None}
        best_first = sorted(alone, key=lambda pk: -alone[pk].estimate.value)
        pairs = [(pk, rival) for index, pk in enumerate(best_first) for rival in best_first[index + 1 :]]
        by_pair = [self._finding(*pair, values[pair]) for pair in pairs if pair in values]
        return by_pair if len(self._names) == 2 and by_pair else [alone[pk] for pk in best_first] + by_pair

    @cached_property
    def same_answers(self) -> float | None:
        """How often two raters gave one item the same answer. It is None until two have answered the same one."""
        by_item: dict[tuple[int, int, int], Counter[float]] = defaultdict(Counter)
        for vote in self._votes:
            by_item[vote.case_id, vote.first_id, vote.second_id][self._value(vote)] += 1

        pairs = sum(math.comb(answers.total(), 2) for answers in by_item.values())
        alike = sum(math.comb(count, 2) for answers in by_item.values() for count in answers.values())
        return alike / pairs if pairs else None

    @cached_property
    def alpha(self) -> float | None:
        """Krippendorff's alpha between the raters. It needs items that several have answered, and differing answers."""
        by_rater: dict[int, dict[str, float]] = defaultdict(dict)
        for vote in self._votes:
            by_rater[vote.voter_id][f"{vote.case_id} {vote.first_id} {vote.second_id}"] = self._value(vote)

        answers = Counter(item for items in by_rater.values() for item in items)
        shared_values = {value for items in by_rater.values() for item, value in items.items() if answers[item] > 1}
        if len(shared_values) < 2:
            return None

        import evalica  # These two are slow to import.
        import pandas

        return float(evalica.alpha(pandas.DataFrame(list(by_rater.values())), "ordinal").alpha)

    def headings(self) -> list[str]:
        if self.is_rating:
            return ["Model", "Mean rating", "95% interval", "Ratings"]
        return ["Model", "Against", "Win rate (%)", "95% interval", "Wins / ties / losses"]

    def latex(self) -> str:
        head = [latex.escape(heading) for heading in self.headings()]
        measure = "Ratings run from 1 to 5." if self.is_rating else "A tie counts as half a win."
        alpha = self.alpha
        caption = f"{self.study.name}: {len(self.counted_raters)} raters on {self.study.cases.count()} cases of "
        caption += f"{self.study.board.version}, without the models' names. {measure}"
        caption += "" if alpha is None else f" Krippendorff's alpha is {format_score(alpha)}."
        caption = " ".join([caption, *self.notes()])
        rows = [[latex.escape(cell) for cell in row] for row in self.table]
        return latex.table(latex.escape(caption), head, rows, text_columns=1 if self.is_rating else 2)

    @cached_property
    def table(self) -> list[list[str]]:
        """The findings as text, for the page and the paper alike."""
        rows = []
        for finding in self.findings():
            estimate = finding.estimate
            ends = (estimate.value, estimate.low, estimate.high)
            value, low, high = (format_score(end) if self.is_rating else format_score(100 * end, 1) for end in ends)
            if self.is_rating:
                rows.append([finding.model, value, f"{low} to {high}", str(estimate.count)])
            else:
                outcomes = " / ".join(map(str, finding.outcomes))
                rows.append([finding.model, finding.rival, value, f"{low} to {high}", outcomes])
        return rows

    def answer_rows(self) -> Iterator[Sequence[object]]:
        """Every answer that counts. Those of a comparison are in the form that `rank_votes` reads."""
        case_ids = {case.pk: f"{case.category.key}/{case.key}" for case in self.study.cases.select_related("category")}
        rater_numbers = {one.rater.voter_id: one.number for one in self.progress}

        yield ["case_id", "voter", *(["model", "rating"] if self.is_rating else ["left", "right", "winner"])]
        for vote in self._votes:
            start = [case_ids[vote.case_id], rater_numbers[vote.voter_id]]
            first, second = self._names[vote.first_id], self._names[vote.second_id]
            if self.is_rating:
                yield [*start, first, int(vote.answer)]
            else:
                yield [*start, first, second, WINNERS[self._value(vote)]]

    def _value(self, vote: _Answer) -> float:
        return int(vote.answer) if self.is_rating else RESULTS[vote.answer]

    def _finding(self, pk: int, rival: int | None, rows: Sequence[tuple[_Answer, float]]) -> Finding:
        values = np.array([value for _, value in rows], float)
        clusters = [[vote.voter_id for vote, _ in rows], [vote.case_id for vote, _ in rows]]
        labels = [np.unique(ids, return_inverse=True)[1] for ids in clusters]

        if self.is_rating:
            return Finding(self._names[pk], "", mean_of(values, np.ones(len(values)), labels, 1, 5))
        outcomes = tuple(int((values == result).sum()) for result in (1, 0.5, 0))
        rival_name = "All others" if rival is None else self._names[rival]
        return Finding(self._names[pk], rival_name, mean_of(values, np.ones(len(values)), labels), outcomes)
