"""A judge as the reward of a training run, in the forms that flow_grpo and Edit-R1 call."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from editrank.library.edits import as_batch, zip_batches
from editrank.library.errors import InputError
from editrank.library.judge import Judge
from editrank.library.judge_sources import load_judge
from editrank.library.scores import Score

Metadata = Sequence[Mapping[str, Any]]


class RewardFunction:
    """Scores batches of edits. A failure of the judge raises `JudgeError`, and never becomes a reward."""

    def __init__(self, judge: Judge, metric: str, source_folder: Path) -> None:
        known_metrics = ("strict", "overall", *judge.protocol.keys_for({}))
        if metric not in known_metrics:
            raise InputError(f"There is no metric '{metric}'. Known: {', '.join(known_metrics)}.")

        self.judge = judge
        self._metric = metric
        self._metrics = known_metrics
        self._source_folder = source_folder

    def __call__(
        self,
        images: Any,
        prompts: Sequence[str],
        metadata: Metadata | None = None,
        ref_images: Any = None,
        only_strict: bool = True,
    ) -> tuple[dict[str, list[float]], dict[str, Any]]:
        """Stand in for the `reward_fn` of either trainer, which is what its `multi_score` returns.

        The trainer learns from the list under "avg", and logs the others. `ref_images` are the sources. Without them,
        each item of `metadata` must name its source under "image". `only_strict` is for GenEval, and is ignored.
        """
        scores = self._score(ref_images, images, prompts, metadata)

        values = {metric: [_value(score, metric) for score in scores] for metric in self._metrics}
        return {"avg": list(values[self._metric]), **values}, {}

    def with_sources(
        self, ref_images: Any, images: Any, prompts: Sequence[str], metadata: Metadata | None = None
    ) -> tuple[list[float], dict[str, Any]]:
        """Be one reward among several in Edit-R1's `multi_score`."""
        scores = self._score(ref_images, images, prompts, metadata)
        return [_value(score, self._metric) for score in scores], {}

    def from_metadata(
        self, images: Any, prompts: Sequence[str], metadata: Metadata
    ) -> tuple[list[float], dict[str, Any]]:
        """Be one reward among several in flow_grpo's `multi_score`, which passes no sources to such a reward."""
        return self.with_sources(None, images, prompts, metadata)

    def _score(self, ref_images: Any, images: Any, prompts: Sequence[str], metadata: Metadata | None) -> list[Score]:
        batches = {"images": images, "prompts": prompts}
        if ref_images is not None:
            batches["ref_images"] = ref_images
        else:
            batches["metadata"] = self._sources_in(metadata)

        triples = [(source, image, prompt) for image, prompt, source in zip_batches(**batches)]
        return self.judge.score_many(triples)

    def _sources_in(self, metadata: Metadata | None) -> list[Any]:
        if metadata is None:
            raise InputError("The sources are missing. Pass them as ref_images, or name them in metadata.")

        sources = []
        for index, item in enumerate(as_batch(metadata, "metadata")):
            if not isinstance(item, Mapping) or "image" not in item:
                raise InputError(f"There are no ref_images, and item {index} of metadata has no 'image'.")
            source = item["image"]
            sources.append(self._source_folder / source if isinstance(source, str | os.PathLike) else source)
        return sources


def _value(score: Score, metric: str) -> float:
    values = {**score.dimensions, "overall": score.overall, "strict": score.strict}
    return values[metric]


def reward_function(
    judge: Judge | str, metric: str = "strict", *, source_folder: str | os.PathLike[str] = "."
) -> RewardFunction:
    """Make a reward from a judge, or from a judge's name or address.

    `metric` is "strict", "overall" or a dimension's key. The overall score rewards leaving the picture as it is, so
    it is not the default. Paths in a batch's metadata start at `source_folder`.
    """
    loaded_judge = load_judge(judge) if isinstance(judge, str) else judge
    return RewardFunction(loaded_judge, metric, Path(source_folder))
