"""One model's scores on a benchmark: for each case, and added up by the arithmetic that boards use."""

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from editrank.cases.benchmark import Benchmark, Case
from editrank.errors import InputError
from editrank.judges.base import JudgeFacts
from editrank.media.inputs import Media, as_media
from editrank.protocols import logistic
from editrank.protocols.arithmetic import (
    ACCURACY,
    OVERALL,
    STRICT,
    Array,
    MissingRule,
    Totals,
    aggregate,
    case_metrics,
    case_overall,
    case_strict,
    metrics,
    totals,
)
from editrank.protocols.base import CaseScores, Protocol
from editrank.results import intervals as resampling
from editrank.text import format_score

if TYPE_CHECKING:
    import pandas

    from editrank.results.comparison import Comparison

logger = logging.getLogger(__name__)

Status = Literal["ok", "missing", "unreadable", "failed"]


def cases_to_score(benchmark: Benchmark) -> Benchmark:
    """Leave out a challenge's hidden cases, and say so."""
    scored = benchmark.without_hidden()
    if count := scored.hidden_count:
        logger.warning("%s of %s's cases are hidden. As on its board, they are not scored.", count, benchmark.name)
    return scored


@dataclass(frozen=True)
class CaseResult:
    """How a model did on one case."""

    case: Case
    status: Status
    #: By dimension. They are the lowest for a missing or unreadable output, and empty if the judge failed.
    scores: dict[str, float]
    overall: float | None
    strict: float | None
    #: Why the case has no usable output, or why the judge failed.
    note: str = ""
    #: The output's file. Of two, it is the first.
    path: str = ""
    outputs: tuple[Media, ...] = field(default=(), repr=False)

    @classmethod
    def of(
        cls, protocol: Protocol, case: Case, status: Status, scores: dict[str, float] | None = None, **details: Any
    ) -> "CaseResult":
        """Make the result of a case. `scores` are the judge's, and are needed only for the status "ok"."""
        if status == "failed":
            return cls(case, status, {}, None, None, **details)

        scores = scores or protocol.floor(protocol.keys_for(case.fields, case.details))
        return cls(case, status, scores, case_overall(protocol, scores), case_strict(protocol, scores), **details)


@dataclass(frozen=True)
class Uncertainty:
    """The bootstrap of one result, by metric. Results on the same cases share their resamples, so they pair up."""

    estimates: dict[str, resampling.Estimate]
    #: How far each resample is from the estimate.
    deviations: dict[str, Array]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One model's scores on a benchmark. If the judge failed on any case there are no totals: None, or empty."""

    #: The model's name.
    name: str
    #: The cases that were scored, which leave out a challenge's hidden ones.
    benchmark: Benchmark
    judge: JudgeFacts
    cases: Sequence[CaseResult]
    #: The model's folder of outputs, where `evaluate` made one.
    folder: Path | None = None
    #: Keeps a temporary folder of outputs for as long as the result lives.
    scratch: object = None
    #: The model that a hosted judge answered as. It is empty for any other judge.
    served_by: str = ""

    def __repr__(self) -> str:
        opening = f"<Result of {self.name} on {self.benchmark.name} ({self.benchmark.size_in_words})"
        if self.overall is None or self.strict is None:
            return f"{opening}: no total, since {self.judge.name} failed on {len(self.failures)}>"

        lacking = f", {len(self.lacking)} without an output" if self.lacking else ""
        scores = f"overall {format_score(self.overall)}, strict {format_score(self.strict)}"
        return f"{opening}: {scores} by {self.judge.name}{lacking}>"

    @property
    def protocol(self) -> Protocol:
        return self.judge.protocol

    @property
    def overall(self) -> float | None:
        return self.values.get(OVERALL)

    @property
    def strict(self) -> float | None:
        """The mean of the cases' scores, each counted only as far as its instruction was followed."""
        return self.values.get(STRICT)

    @property
    def dimensions(self) -> dict[str, float]:
        return {key: value for key, value in self.values.items() if key in self.protocol.keys}

    @property
    def categories(self) -> dict[str, float]:
        """The overall score in each category."""
        return {key: summary.overall for key, summary in self.totals.categories.items()}

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None]:
        """The 95% interval of "overall", "strict" and each dimension. It is None where the cases are too few."""
        scale = self.protocol.total_scale
        return {
            key: resampling.interval(self.values[key], estimate.margin, len(self.cases), scale)
            for key, estimate in self.uncertainty.estimates.items()
        }

    @property
    def failures(self) -> list[CaseResult]:
        """The cases that the judge failed on."""
        return [result for result in self.cases if result.status == "failed"]

    @property
    def lacking(self) -> list[CaseResult]:
        """The cases without a usable output, which count with the lowest score."""
        return [result for result in self.cases if result.status in ("missing", "unreadable")]

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each case. This needs pandas."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas needs pandas. Install it with: pip install pandas") from error
        return pandas.DataFrame(self.rows())

    def rows(self) -> list[dict[str, Any]]:
        """A dictionary for each case, with None where it has no such score."""
        text_key = "case_instruction" if "instruction" in self.protocol.keys else "instruction"

        rows = []
        for result in self.cases:
            case = result.case
            row: dict[str, Any] = {"id": case.id, "category": case.category, text_key: case.instruction}
            row |= {"status": result.status, OVERALL: result.overall, STRICT: result.strict}
            row |= {key: result.scores.get(key) for key in self.protocol.keys}
            if self.protocol.arithmetic.logistic:
                row["reward"] = self._raw_reward(result)
            rows.append(row | {"path": result.path, "note": result.note})
        return rows

    def compare(self, other: "Result") -> "Comparison":
        """Say how far this result is ahead of another on the same cases, and whether the lead is clear."""
        from editrank.results.comparison import compare

        return compare(self, other)

    def save_report(self, path: str | os.PathLike[str], *others: "Result") -> Path:
        """Write one self-contained HTML file, with scores and pictures. `others` are ranked and compared beside it."""
        from editrank.results.ranking import rank_results
        from editrank.results.report import write_report

        for result in (self, *others):
            result._check_outputs_are_its_own()
        return write_report(Path(path), rank_results([self, *others]))

    def submit(self, site: str, *, token: str | None = None, wait: bool = True, **details: Any) -> dict[str, Any]:
        """Upload the outputs as a private entry, and return that entry as the site's API gives it.

        The site judges them itself. `token` defaults to `EDITRANK_TOKEN`. `details` may hold the model's `name`, the
        `benchmark`'s slug on the site, and any of an entry's details, such as `label` or `organisation`.
        """
        from editrank.client.submission import submit_folder

        if self.folder is None:
            raise InputError("This result has no folder of outputs. Only one from `evaluate` can be submitted.")
        if not self.benchmark.is_whole:
            raise InputError(f"This result covers {self.benchmark.size_in_words}. Evaluate all of them first.")
        self._check_outputs_are_its_own()

        details = {"name": self.name, "benchmark": self.benchmark.name} | details
        return submit_folder(self.folder, site, token, language=self.benchmark.language, wait=wait, **details)

    def _check_outputs_are_its_own(self) -> None:
        """A later run may have overwritten the folder with another model's outputs."""
        if self.folder is None:
            return

        for result in self.cases:
            if result.outputs and as_media(result.path, "The output").sha256 != result.outputs[0].sha256:
                raise InputError(f"{result.path} has changed since {self.name} was scored. Evaluate it again.")

    @cached_property
    def totals(self) -> Totals:
        return self.totals_of(self.cases)

    @property
    def subsets(self) -> dict[str, Totals]:
        """The totals of each of the protocol's subsets that has any of the cases, by its slug."""
        subsets = {}
        for subset in self.protocol.subsets:
            if members := [result for result in self.cases if result.case.fields.get(subset.key)]:
                subsets[subset.slug] = self.totals_of(members)
        return subsets

    def totals_of(self, results: Sequence[CaseResult], rule: MissingRule = MissingRule.FLOOR) -> Totals:
        """Add up some of the cases."""
        if any(result.status == "failed" for result in results):
            return Totals(None, {})

        case_scores = []
        for result in results:
            judged_scores = result.scores if result.status == "ok" else None
            case_scores.append(CaseScores(result.case.leaf, judged_scores, tuple(result.scores), result.case.parent))
        return aggregate(self.protocol, case_scores, rule)

    @cached_property
    def values(self) -> dict[str, float]:
        """Every total, by the key of its metric."""
        summary = self.totals.overall
        if summary is None:
            return {}

        values = {OVERALL: summary.overall, STRICT: self.uncertainty.estimates[STRICT].value, **summary.dimensions}
        if summary.accuracy is not None:
            values[ACCURACY] = summary.accuracy
        return values

    @cached_property
    def uncertainty(self) -> Uncertainty:
        if self.failures:
            return Uncertainty({}, {})

        seed = resampling.seed_for(self.benchmark.find_digest(), self.benchmark.language)
        estimates, deviations = resampling.estimate(self.protocol, self._case_metrics, self._leaves, seed)

        uncertainty = Uncertainty({}, {})
        for key, estimate, metric_deviations in zip(metrics(self.protocol), estimates, deviations, strict=True):
            if estimate:
                uncertainty.estimates[key] = estimate
                uncertainty.deviations[key] = metric_deviations.astype(float)
        return uncertainty

    def by_category(self, metric: str) -> dict[str, float]:
        """The "overall" or the "strict" score in each category."""
        if metric not in metrics(self.protocol):
            raise InputError(f"There is no score '{metric}'. There are: {', '.join(metrics(self.protocol))}.")
        if metric == OVERALL or self.failures:
            return self.categories

        column = list(metrics(self.protocol)).index(metric)
        values = {}
        for category in self.benchmark.categories:
            members = np.array([category in (result.case.leaf, result.case.parent) for result in self.cases])
            equal_weights = np.ones((1, members.sum()))
            row = totals(self.protocol, self._case_metrics[members], self._leaves[members], equal_weights)[0]
            values[category] = float(row[column])
        return values

    @cached_property
    def _case_metrics(self) -> Array:
        rows = [_score_row(self.protocol, result) for result in self.cases]
        return case_metrics(self.protocol, np.array(rows, dtype=float))

    @property
    def _leaves(self) -> Array:
        return np.array([result.case.leaf for result in self.cases])

    def case_values(self, metric: str) -> Array:
        """Each case's "overall" or "strict" score."""
        return np.array([getattr(result, metric) for result in self.cases], dtype=float)

    def _raw_reward(self, result: CaseResult) -> float | None:
        if result.status != "ok" or result.overall is None:
            return None
        return logistic.to_reward(result.overall, self.protocol.scale)


def _score_row(protocol: Protocol, result: CaseResult) -> list[float]:
    return [result.scores.get(key, math.nan) for key in protocol.keys]
