"""What a study has found so far, and its table for a paper."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.rounding import format_score
from leaderboard.standings import latex
from votes.models import RESULTS, Study, Vote
from votes.services import studies, voters
from votes.statistics.clusters import Estimate, mean_of
from votes.statistics.tables import WINNERS


@dataclass(frozen=True)
class Finding:
    """A model's mean rating, or its share of wins against one rival or all of them."""

    model: str
    rival: str
    estimate: Estimate
    #: How often it won, tied and lost. A rating has none.
    outcomes: tuple[int, ...] = ()


class StudyResults:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.is_rating = study.kind == Study.Kind.RATE
        self.items = len(studies.items_of(study))

        submissions = list(studies.shown_submissions(study))
        uses = Counter(submission.name for submission in submissions)
        self._names = {one.pk: one.name if uses[one.name] == 1 else f"{one.name} #{one.pk}" for one in submissions}

        voters.mark_own_votes(study.votes.all())
        shown_votes = study.votes.exclude(answer="").filter(first__in=submissions, second__in=submissions)
        self._votes = list(voters.counted(shown_votes).select_related("case__category").order_by("pk"))
        self.not_counted = shown_votes.count() - len(self._votes)

        #: How many items each rater has answered, in the order in which they started.
        answers_by_voter = Counter(vote.voter_id for vote in self._votes)
        self.progress = list(answers_by_voter.values())
        self._rater_numbers = {voter_id: number for number, voter_id in enumerate(answers_by_voter, 1)}

    def findings(self) -> list[Finding]:
        """Each model on its own, best first. In a comparison, each pair follows."""
        values: dict[tuple[int, int | None], list[tuple[Vote, float]]] = defaultdict(list)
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

    def same_answers(self) -> float | None:
        """How often two raters gave one item the same answer. It is None until two have answered the same one."""
        by_item: dict[tuple[int, int, int], Counter[float]] = defaultdict(Counter)
        for vote in self._votes:
            by_item[vote.case_id, vote.first_id, vote.second_id][self._value(vote)] += 1

        pairs = sum(math.comb(answers.total(), 2) for answers in by_item.values())
        alike = sum(math.comb(count, 2) for answers in by_item.values() for count in answers.values())
        return alike / pairs if pairs else None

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
        alpha = self.alpha()
        caption = f"{self.study.name}: {len(self.progress)} raters on {self.study.cases.count()} cases of "
        caption += f"{self.study.board.version}, without the models' names. {measure}"
        caption += "" if alpha is None else f" Krippendorff's alpha is {format_score(alpha)}."
        rows = [[latex.escape(cell) for cell in row] for row in self.table()]
        return latex.table(latex.escape(caption), head, rows, text_columns=1 if self.is_rating else 2)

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
        """Every answer. Those of a comparison are in the form that `rank_votes` reads."""
        yield ["case_id", "voter", *(["model", "rating"] if self.is_rating else ["left", "right", "winner"])]
        for vote in self._votes:
            start = [f"{vote.case.category.key}/{vote.case.key}", self._rater_numbers[vote.voter_id]]
            first, second = self._names[vote.first_id], self._names[vote.second_id]
            if self.is_rating:
                yield [*start, first, int(vote.answer)]
            else:
                yield [*start, first, second, WINNERS[self._value(vote)]]

    def _value(self, vote: Vote) -> float:
        return int(vote.answer) if self.is_rating else RESULTS[vote.answer]

    def _finding(self, pk: int, rival: int | None, rows: Sequence[tuple[Vote, float]]) -> Finding:
        values = np.array([value for _, value in rows], float)
        clusters = [[vote.voter_id for vote, _ in rows], [vote.case_id for vote, _ in rows]]
        labels = [np.unique(ids, return_inverse=True)[1] for ids in clusters]

        if self.is_rating:
            return Finding(self._names[pk], "", mean_of(values, np.ones(len(values)), labels, 1, 5))
        outcomes = tuple(int((values == result).sum()) for result in (1, 0.5, 0))
        rival_name = "All others" if rival is None else self._names[rival]
        return Finding(self._names[pk], rival_name, mean_of(values, np.ones(len(values)), labels), outcomes)
