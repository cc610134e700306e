"""The result that the library returns: a scorecard that can also be exported, reported on and submitted."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from editrank.cases.benchmark import Benchmark
from editrank.errors import InputError
from editrank.protocols import logistic
from editrank.protocols.arithmetic import OVERALL, STRICT
from editrank.results.ranking import rank_results
from editrank.results.scorecard import Scorecard
from editrank.results.spreadsheets import column_name

if TYPE_CHECKING:
    import pandas

logger = logging.getLogger(__name__)


def cases_to_score(benchmark: Benchmark) -> Benchmark:
    """Leave out a challenge's hidden cases, and say so."""
    scored = benchmark.without_hidden()
    if count := scored.hidden_count:
        logger.warning("%s of %s's cases are hidden. As on its board, they are not scored.", count, benchmark.name)
    return scored


@dataclass(frozen=True, eq=False, repr=False)
class Result(Scorecard):
    """One model's scores on a benchmark. `Scorecard` has its totals, intervals and comparisons."""

    @property
    def runs(self) -> Sequence["Result"]:
        return [self]

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each case in each run. This needs pandas."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas needs pandas. Install it with: pip install pandas") from error
        return pandas.DataFrame(self.rows())

    def rows(self) -> list[dict[str, Any]]:
        """A dictionary for each case in each run, with None where it has no such score or fact."""
        return [row for number, run in enumerate(self.runs, 1) for row in run._rows(number)]

    def _rows(self, run_number: int) -> list[dict[str, Any]]:
        text_key = column_name("instruction", self.protocol)

        rows = []
        for result, values in zip(self.cases, self.values_by_case, strict=True):
            case = result.case
            row: dict[str, Any] = {"id": case.id, "category": case.category, text_key: case.instruction}
            row |= {"status": result.status, OVERALL: values.get(OVERALL), STRICT: values.get(STRICT)}
            row |= {key: result.scores.get(key) for key in self.protocol.keys}
            if self.protocol.arithmetic.logistic:
                is_judged = result.status == "ok"
                row["reward"] = logistic.to_reward(values[OVERALL], self.protocol.scale) if is_judged else None
            row |= {"path": result.path, "note": result.note, "reasons": result.reasons}

            facts = {"cause": result.cause, "seconds": result.seconds, "cost": result.cost, "usage": result.usage}
            for key, value in (facts | {"seed": self.seed, "run": run_number}).items():
                row[column_name(key, self.protocol)] = value
            rows.append(row)
        return rows

    def save_report(self, path: str | os.PathLike[str], *others: "Result") -> Path:
        """Write one self-contained HTML file, with scores and pictures. `others` are ranked and compared beside it."""
        return rank_results([self, *others]).save_report(path)

    def submit(self, site: str, *, token: str | None = None, wait: bool = True, **details: Any) -> dict[str, Any]:
        """Upload the outputs as a private entry, and return that entry as the site's API gives it.

        The site judges them itself. `token` defaults to `EDITRANK_TOKEN`. `details` may hold the model's `name`, the
        `benchmark`'s slug on the site, and any of an entry's details, such as `label` or `organisation`.
        Of several runs, only the first is sent.
        """
        from editrank.client.submitting import submit_folder

        if self.folder is None:
            raise InputError("This result has no folder of outputs. Only one from `evaluate` can be submitted.")
        if not self.benchmark.is_whole:
            raise InputError(f"This result covers {self.benchmark.size_in_words}. Evaluate all of them first.")
        self.check_outputs_are_its_own()

        if len(self.runs) > 1:
            message = "A site takes one run, so only the first of %s's is sent (%s). Its score will not be their mean."
            logger.warning(message, self.name, self.run_names[0])

        details = {"name": self.name, "benchmark": self.benchmark.name} | details
        return submit_folder(self.folder, site, token, language=self.benchmark.language, wait=wait, **details)
