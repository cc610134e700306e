"""Counting how many triplets each stage loses, and showing that with examples."""

from collections import defaultdict
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import jinja2

from editrank.media.inputs import Media
from editrank.pipeline.work import Result
from editrank.results.report import data_address

#: The values of `lost_at` in their order, each with its words.
STAGES = {
    "unreadable": "A bad row or file",
    "copy": "A copy of its source",
    "blank": "A single colour",
    "unchanged": "No real edit, says the verifier",
    "failed": "No usable reply",
    "low_score": "A score below the threshold",
}
_EXAMPLES = 4


@dataclass
class Verified:
    """What `verify` has written."""

    folder: Path
    #: False while other shards have yet to finish. The counts are then 0.
    complete: bool = True
    total: int = 0
    kept: int = 0
    #: How many triplets were lost at each stage.
    lost: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STAGES, 0))

    @property
    def failed(self) -> int:
        """These are asked again by the next run."""
        return self.lost["failed"]


class Funnel:
    """The counts so far, and the first few triplets of each stage."""

    def __init__(self, folder: Path) -> None:
        self.counts = Verified(folder)
        self._examples: dict[str, list[tuple[Result, list[str]]]] = defaultdict(list)

    def add(self, result: Result, pictures: tuple[Media, ...]) -> None:
        stage = result["lost_at"]
        self.counts.total += 1
        if result["kept"]:
            self.counts.kept += 1
        else:
            self.counts.lost[stage] += 1

        if len(self._examples[stage]) < _EXAMPLES:
            self._examples[stage].append((result, [data_address(picture) for picture in pictures]))

    def render(self, template_name: str, verifier: str) -> str:
        """Fill in the report or the data card."""
        environment = jinja2.Environment(
            autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
        )
        template = environment.from_string(files(__package__).joinpath(template_name).read_text("utf-8"))
        return template.render(counts=self.counts, stages=STAGES, examples=self._examples, verifier=verifier)
