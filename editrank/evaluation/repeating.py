"""Whether the scores that an entry's outputs get on this machine are those that its site shows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from editrank.client.entries import ScoredEntry
from editrank.errors import RefusalError
from editrank.evaluation.entry_judge import how_it_differs
from editrank.protocols.arithmetic import ACCURACY, OVERALL, STRICT
from editrank.results.case_result import CaseResult
from editrank.results.result import Result

#: Two scores are the same if they are at most this share of the scale apart. Processors round in different ways.
TOLERANCE = 0.01
#: A hosted judge's noise may move a total by this many standard errors, but by no more than this share of the scale.
NOISE_ERRORS = 3
NOISE_LIMIT = 0.05
_MOST_JUDGE_DIFFERENCES = 4

#: "noise" means that cases differ, and that the totals are as near as two runs of a hosted judge would be.
Verdict = Literal["same", "noise", "different", "incomplete"]


@dataclass(frozen=True)
class Repeat:
    """An entry's scores here and on its site. Both results have the same cases, and add them up as the site does."""

    entry: ScoredEntry
    here: Result
    on_site: Result
    #: The names of the site's cases that the copy of the benchmark on this machine lacks.
    absent: Sequence[str]

    @classmethod
    def of(cls, entry: ScoredEntry, result: Result) -> "Repeat":
        """Set a result beside the site's scores. A case whose output the site keeps back is left out."""
        protocol = entry.protocol
        site_cases = {f"{case.category}/{case.id}": case for case in entry.cases}
        absent = site_cases.keys() - {case.name for case in result.benchmark.all_cases if not case.hidden}

        here = []
        on_site = []
        for ours in result.cases:
            theirs = site_cases.get(ours.case.name)
            if theirs and not theirs.withheld:
                here.append(replace(ours, protocol=protocol))
                on_site.append(CaseResult(protocol, ours.case, theirs.status, theirs.scores))
        if not here:
            raise RefusalError("None of these cases can be compared with the site's.")

        benchmark = replace(result.benchmark, cases=[ours.case for ours in here])
        result = replace(result, benchmark=benchmark, judge=replace(result.judge, protocol=protocol))
        return cls(entry, replace(result, cases=here), replace(result, cases=on_site), sorted(absent))

    @property
    def tolerance(self) -> float:
        """On the scale of a case."""
        scale = self.here.protocol.scale
        return TOLERANCE * (scale.high - scale.low)

    @cached_property
    def differing(self) -> list[tuple[CaseResult, CaseResult]]:
        """Each case that differs, as it is here and on the site, with the widest gap first."""
        pairs = [pair for pair in zip(self.here.cases, self.on_site.cases, strict=True) if pair[0].status != "failed"]
        return sorted((pair for pair in pairs if _gap(*pair) > self.tolerance), key=lambda pair: -_gap(*pair))

    @property
    def site_totals(self) -> dict[str, float]:
        """Those that the site shows. For a part of the cases, they are added up from its scores on that part."""
        if len(self.on_site.cases) == len(self.entry.cases):
            return self.entry.totals
        return _totals_of(self.on_site)

    @property
    def totals(self) -> dict[str, float]:
        return _totals_of(self.here)

    @property
    def has_same_judge(self) -> bool:
        return not self.judge_differences

    @cached_property
    def judge_differences(self) -> list[str]:
        """How the judge here differs from the site's, in whole sentences."""
        ours = self.here.judge
        theirs = self.entry.judge
        if ours.fingerprint != theirs.fingerprint:
            parts = how_it_differs(ours.description, theirs) if ours.name == theirs.name and ours.description else []
            opening = f"The judge here is {ours.name} {ours.fingerprint[:12]}, and the site's is {theirs.full_name}."
            return [opening, *parts[:_MOST_JUDGE_DIFFERENCES]]

        served_by = self.here.served_by
        if served_by and theirs.served_by and served_by != theirs.served_by:
            return [f"The judge's host answered as {served_by} here, and as {theirs.served_by} for the site."]
        return []

    @cached_property
    def verdict(self) -> Verdict:
        if self.here.failures:
            return "incomplete"
        if self.absent or not self._site_adds_up:
            return "different"
        if not self.differing:
            return "same"

        has_same_outputs = all(_is_alike(*pair) for pair in self.differing)
        may_be_noise = self.has_same_judge and bool(self.entry.judge.model) and has_same_outputs
        return "noise" if may_be_noise and all(map(self._is_noise, (OVERALL, STRICT))) else "different"

    @property
    def matches(self) -> bool:
        return self.verdict in ("same", "noise")

    def notes(self) -> Iterator[str]:
        """What differs besides the scores, and what was not compared."""
        yield from self.judge_differences
        if self.absent:
            yield f"The cases here lack {len(self.absent):,} of the site's, such as {self.absent[0]}."
        if withheld := sum(case.withheld for case in self.entry.cases):
            yield f"Cases that are not compared, since their outputs are copies of private sources: {withheld:,}."
        if not self._site_adds_up:
            yield "The totals that the site shows are not those of its own scores on the cases."

    @cached_property
    def _site_adds_up(self) -> bool:
        added_up = _totals_of(self.on_site)
        return all(
            math.isclose(total, added_up.get(key, math.nan), abs_tol=1e-6) for key, total in self.site_totals.items()
        )

    def _is_noise(self, metric: str) -> bool:
        scale = self.here.protocol.total_scale
        share = abs(self.here.values[metric] - self.on_site.values[metric]) / (scale.high - scale.low)
        gaps = self.here.case_values(metric) - self.on_site.case_values(metric)
        return share <= NOISE_LIMIT and leans_by_chance(gaps.tolist())


def leans_by_chance(gaps: Sequence[float]) -> bool:
    """Whether gaps that are as likely to go up as down could add up to this much.

    With random signs, the sum's standard error is the root of the sum of their squares, whatever their sizes.
    """
    return bool(abs(np.nansum(gaps)) <= NOISE_ERRORS * np.sqrt(np.nansum(np.square(gaps))))


def _totals_of(result: Result) -> dict[str, float]:
    return {key: result.values[key] for key in (OVERALL, STRICT, ACCURACY) if key in result.values}


def _is_alike(ours: CaseResult, theirs: CaseResult) -> bool:
    """Whether both have an output or both lack one, and both are scored on the same dimensions."""
    return ours.lacks_output == theirs.lacks_output and ours.scores.keys() == theirs.scores.keys()


def _gap(ours: CaseResult, theirs: CaseResult) -> float:
    """The widest gap in any dimension."""
    if not _is_alike(ours, theirs):
        return math.inf
    return max(abs(score - theirs.scores[key]) for key, score in ours.scores.items())
