"""A ranking as one HTML file that needs no site: it holds its styles and pictures, and has no script."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
from PIL import Image

from editrank.cases.languages import language_name
from editrank.errors import InputError
from editrank.media.inputs import Media
from editrank.protocols.arithmetic import metrics
from editrank.results.comparison import compare, most_different_cases
from editrank.results.intervals import THIN_CASES
from editrank.results.ranking import Ranking
from editrank.results.result import CaseResult, Result
from editrank.text import format_score

#: How many of a model's best and of its worst cases are shown, and how many of the most different ones.
EXTREME_CASES = 3
DIFFERENT_CASES = 6
#: The longest side of a picture, in pixels.
PICTURE_SIDE = 400


@dataclass(frozen=True)
class _Example:
    """A case with some models' outputs, each as its model's name and its result."""

    outputs: list[tuple[str, CaseResult]]

    @property
    def result(self) -> CaseResult:
        return self.outputs[0][1]


def write_report(path: Path, ranking: Ranking) -> Path:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"score": format_score, "picture": data_address}
    template = environment.from_string(files("editrank.results").joinpath("report.html").read_text("utf-8"))

    page = template.render(_context(ranking))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, "utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    return path


def _context(ranking: Ranking) -> dict[str, object]:
    first = ranking.first
    ranked = ranking.ranked
    metric = ranking.metric

    labels = {key: label for key, label in metrics(first.protocol).items() if key in first.values}
    return {
        "ranking": ranking,
        "benchmark": first.benchmark,
        "language": language_name(first.benchmark.language),
        "judge": first.judge,
        "scale": first.protocol.total_scale,
        "date": datetime.now(UTC).date().isoformat(),
        "few_cases": len(first.cases) < THIN_CASES,
        "metric": metric,
        "other_metrics": {key: label for key, label in labels.items() if key != metric},
        "labels": labels,
        "comparisons": [compare(result, ranked[0]) for result in ranked[1:]],
        "category_scores": {row.result: row.result.by_category(metric) for row in ranking.rows},
        "most_different": _most_different(ranked, metric),
        "extremes": [(result, *_best_and_worst(result, metric)) for result in ranked],
    }


def _best_and_worst(result: Result, metric: str) -> tuple[list[_Example], list[_Example]]:
    """A model's best cases, and its worst. No case is among both, and each has an output to look at."""
    judged = [case_result for case_result in result.cases if case_result.status == "ok"]
    judged.sort(key=lambda case_result: -getattr(case_result, metric))
    examples = [_Example([(result.name, case_result)]) for case_result in judged]

    best_count = min(EXTREME_CASES, (len(examples) + 1) // 2)
    worst = examples[best_count:][::-1][:EXTREME_CASES]
    return examples[:best_count], worst


def _most_different(results: Sequence[Result], metric: str) -> list[_Example]:
    """The cases with the largest gaps between the models, each with its best and its worst output."""
    if len(results) < 2:
        return []

    values = np.array([result.case_values(metric) for result in results])
    is_judged = np.array([[case_result.status == "ok" for case_result in result.cases] for result in results])
    values[~is_judged] = np.nan

    examples = []
    for index in most_different_cases(values, DIFFERENT_CASES):
        best = results[int(np.nanargmax(values[:, index]))]
        worst = results[int(np.nanargmin(values[:, index]))]
        examples.append(_Example([(result.name, result.cases[index]) for result in (best, worst)]))
    return examples


def data_address(media: Media) -> str:
    """A small JPEG of a picture, or of a video's first frame, as an address that holds its bytes."""
    picture = media.load()
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE), Image.Resampling.LANCZOS)

    file = io.BytesIO()
    picture.save(file, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
