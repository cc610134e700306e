"""A ranking as one HTML file that needs no site: it holds its styles and pictures, and has no script."""

import base64
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from PIL import Image

from editrank.errors import InputError
from editrank.media.decode import encode
from editrank.media.inputs import Media
from editrank.protocols.arithmetic import Array
from editrank.results.case_result import CaseResult
from editrank.results.comparison import most_different_cases
from editrank.text import format_score

#: How many of a model's best and of its worst cases are shown, and how many of the most different ones.
EXTREME_CASES = 3
DIFFERENT_CASES = 6
#: The longest side of a picture, in pixels.
PICTURE_SIDE = 400


class Edit(NamedTuple):
    """A model's result on one case, with the score that ranks. That is NaN where there is no output to look at."""

    model: str
    result: CaseResult
    score: float


#: The edits of one case that are shown side by side.
Example = list[Edit]


def edits_of(model: str, cases: Sequence[CaseResult], scores: Array) -> list[Edit]:
    pairs = zip(cases, scores.tolist(), strict=True)
    return [Edit(model, result, score if result.status == "ok" else np.nan) for result, score in pairs]


def fill_template(package: str, name: str, **context: object) -> str:
    """Fill in one of a package's Jinja templates."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"score": format_score, "picture": data_address}
    return environment.from_string(files(package).joinpath(name).read_text("utf-8")).render(context)


def write_report(path: Path, context: Mapping[str, object]) -> Path:
    """Fill `report.html` with what `Ranking.save_report` has gathered."""
    page = fill_template("editrank.results", "report.html", **context, date=datetime.now(UTC).date().isoformat())
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, "utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    return path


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
