"""A ranking as one HTML file that needs no site: it holds its styles and pictures, and has no script."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from PIL import Image

from editrank.cases.languages import language_name
from editrank.errors import writing_to
from editrank.media.decode import encode
from editrank.media.inputs import Media
from editrank.outputs.run_facts import format_cost, format_seconds, format_share
from editrank.protocols.arithmetic import ACCURACY, OVERALL, metric_in_a_sentence, metric_scale, metrics
from editrank.results.case_result import CaseResult
from editrank.results.comparison import most_different_cases
from editrank.results.failure_modes import MISSING, REFUSED, FailureMode
from editrank.results.intervals import THIN_CASES
from editrank.results.scorecard import Scorecard
from editrank.text import format_score

#: How many of a model's best and of its worst cases are shown, and how many of the most different ones.
EXTREME_CASES = 3
DIFFERENT_CASES = 6
#: How many of the cases that fail in one way get pictures. All of them are listed.
PICTURED_FAILURES = 2
#: The longest side of a picture, in pixels.
PICTURE_SIDE = 400


class Edit(NamedTuple):
    """A model's result on one case, with the score that ranks. That is NaN where there is no output to look at."""

    model: str
    result: CaseResult
    score: float
    #: Which of the model's runs made it, such as "seed 1". It is empty if there is only one.
    run: str = ""


#: The edits of one case that are shown side by side.
Example = list[Edit]


class Failure(NamedTuple):
    """One way in which a model fails, beside the leader."""

    mode: FailureMode
    leaders_mode: FailureMode
    #: The cases in which it fails, worst first.
    edits: list[Edit]


def edits_of(model: Scorecard, metric: str, run_index: int = 0) -> list[Edit]:
    """The edits of one run, with their own scores. Pictures show the first run, so that none is a best of several."""
    run = model.runs[run_index]
    run_name = model.run_names[run_index] if len(model.runs) > 1 else ""

    pairs = zip(run.cases, run.case_values(metric).tolist(), strict=True)
    return [Edit(model.name, result, score if result.status == "ok" else np.nan, run_name) for result, score in pairs]


def fill_template(package: str, name: str, **context: object) -> str:
    """Fill in one of a package's Jinja templates."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"score": format_score, "picture": data_address}
    environment.filters |= {"seconds": format_seconds, "cost": format_cost, "share": format_share}
    return environment.from_string(files(package).joinpath(name).read_text("utf-8")).render(context)


def write_report(
    path: Path, shown: Sequence[Scorecard], ranked: Sequence[Scorecard], metric: str, **of_ranking: object
) -> Path:
    """`shown` has every row's result, and `ranked` those with a place. The template also gets `of_ranking`."""
    page = fill_template("editrank.results", "report.html", **_context(shown, ranked, metric), **of_ranking)
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, "utf-8", errors="replace")
    return path


def _context(shown: Sequence[Scorecard], ranked: Sequence[Scorecard], metric: str) -> dict[str, object]:
    first = shown[0]
    protocol = first.protocol
    labels = {key: label for key, label in metrics(protocol).items() if key in first.values}
    # A case is only flawless or not, which says too little to find the best and the worst.
    case_metric = OVERALL if metric == ACCURACY else metric
    edits = {result: edits_of(result, case_metric) for result in ranked}

    return {
        "date": datetime.now(UTC).date().isoformat(),
        "benchmark": first.benchmark,
        "language": language_name(first.benchmark.language),
        "judge": first.judge,
        "scale": metric_scale(protocol, metric),
        "total_scale": protocol.total_scale,
        "few_cases": len(first.cases) < THIN_CASES,
        "metric": metric,
        "metric_name": metric_in_a_sentence(protocol, metric),
        "case_metric": case_metric,
        "other_metrics": {key: label for key, label in labels.items() if key != metric},
        "labels": labels,
        "dimension_labels": {dimension.key: dimension.label for dimension in (*protocol.asked, *protocol.dimensions)},
        "category_scores": {result: result.by_category(metric) for result in shown},
        "subsets": {subset.slug: subset.label for subset in protocol.subsets if subset.slug in first.subsets},
        "failures": {result: _failures(result, ranked[0], case_metric) for result in ranked},
        "has_runs": any(len(result.runs) > 1 for result in ranked),
        "edits": {result: _edits_of_all_runs(result, case_metric) for result in shown},
        "pictured_cases": PICTURED_FAILURES,
        "most_different": most_different(list(edits.values())),
        "extremes": [(result.name, *best_and_worst(edits[result])) for result in ranked],
    }


def _edits_of_all_runs(model: Scorecard, metric: str) -> list[Edit]:
    return [edit for index in range(len(model.runs)) for edit in edits_of(model, metric, index)]


def _failures(result: Scorecard, leader: Scorecard, metric: str) -> list[Failure]:
    """A way to fail is left out if no case could fail in it. So are refused and missing outputs, if there are none."""
    edits_by_mode: dict[str, list[Edit]] = defaultdict(list)
    for index, run in enumerate(result.runs):
        edits = edits_of(result, metric, index)
        for mode in run.failure_modes:
            edits_by_mode[mode.key] += [edits[position] for position in mode.cases]

    failures = []
    for mode, leaders_mode in zip(result.failure_modes, leader.failure_modes, strict=True):
        if mode.cases or (mode.among and mode.key not in (REFUSED, MISSING)):
            worst_first = sorted(edits_by_mode[mode.key], key=lambda edit: edit.score)
            failures.append(Failure(mode, leaders_mode, worst_first))
    return failures


def best_and_worst(edits: Sequence[Edit]) -> tuple[list[Example], list[Example]]:
    """A model's best cases, and its worst. No case is among both, and each has an output to look at."""
    judged = [edit for edit in edits if edit.result.status == "ok"]
    examples = [[edit] for edit in sorted(judged, key=lambda edit: -edit.score)]

    best_count = min(EXTREME_CASES, (len(examples) + 1) // 2)
    worst = examples[best_count:][::-1][:EXTREME_CASES]
    return examples[:best_count], worst


def most_different(models: Sequence[Sequence[Edit]]) -> list[Example]:
    """The cases with the largest gaps between these models, each with its best and its worst output."""
    if len(models) < 2:
        return []

    scores = np.array([[edit.score for edit in edits] for edits in models])
    examples = []
    for index in most_different_cases(scores, DIFFERENT_CASES):
        best = models[int(np.nanargmax(scores[:, index]))]
        worst = models[int(np.nanargmin(scores[:, index]))]
        examples.append([best[index], worst[index]])
    return examples


def data_address(media: Media) -> str:
    """A small JPEG of a picture, or of a video's first frame, as an address that holds its bytes."""
    picture = media.load()
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE), Image.Resampling.LANCZOS)
    return "data:image/jpeg;base64," + base64.b64encode(encode(picture, "JPEG", quality=80)).decode()
