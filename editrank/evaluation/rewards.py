"""A judge as the reward of a training run, in the forms that flow_grpo and Edit-R1 call."""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from editrank.errors import InputError
from editrank.evaluation.edits import PICTURE_KEYS, as_batch, text_keys, zip_batches
from editrank.evaluation.judge import Judge
from editrank.evaluation.judge_sources import load_judge
from editrank.media.decode import loaded_picture, naming
from editrank.media.facts import Kind
from editrank.media.inputs import as_media

Metadata = Sequence[Mapping[str, Any]]
#: Trainers read these keys of the metadata themselves, and pass on what they find as arguments.
_TRAINERS_KEYS = {"prompt", "image"}


class RewardFunction:
    """Scores batches of edits from 0 to 1. A failure of the judge raises `JudgeError`, and never becomes a reward."""

    def __init__(self, judge: Judge, metric: str, source_folder: Path) -> None:
        known_metrics = ("strict", "overall", *judge.protocol.keys)
        if metric not in known_metrics:
            raise InputError(f"There is no metric '{metric}'. Known: {', '.join(known_metrics)}.")

        self.judge = judge
        self._metric = metric
        # A trainer gathers each key from all its processes, so it can log only the dimensions that every edit has.
        self._logged_metrics = ("strict", "overall", *judge.protocol.keys_for({}))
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
        each item of `metadata` must name its source under "image". An item may also hold what `Judge.score` takes as
        keywords, such as "mask". `only_strict` spares GenEval some work, and changes nothing here.
        """
        rewards = self._rewards(ref_images, images, prompts, metadata)

        logged = {metric: _values(rewards, metric) for metric in self._logged_metrics}
        return {**logged, "avg": _values(rewards, self._metric)}, {}

    def with_sources(
        self, ref_images: Any, images: Any, prompts: Sequence[str], metadata: Metadata | None = None
    ) -> tuple[list[float], dict[str, Any]]:
        """Be one reward among several in Edit-R1's `multi_score`."""
        rewards = self._rewards(ref_images, images, prompts, metadata)
        return _values(rewards, self._metric), {}

    def from_metadata(
        self, images: Any, prompts: Sequence[str], metadata: Metadata
    ) -> tuple[list[float], dict[str, Any]]:
        """Be one reward among several in flow_grpo's `multi_score`, which passes no sources to such a reward."""
        return self.with_sources(None, images, prompts, metadata)

    def _rewards(
        self, ref_images: Any, images: Any, prompts: Sequence[str], metadata: Metadata | None
    ) -> list[dict[str, float]]:
        if ref_images is None and metadata is None:
            raise InputError("The sources are missing. Pass them as ref_images, or name them in metadata.")

        batches = {"images": images, "prompts": prompts}
        if ref_images is not None:
            batches["ref_images"] = ref_images
        if metadata is not None:
            batches["metadata"] = metadata

        triples = []
        for index, values in enumerate(zip_batches(**batches)):
            given = dict(zip(batches, values, strict=True))
            item = given.get("metadata", {})
            if not isinstance(item, Mapping):
                raise InputError(f"Item {index} of metadata must be a dictionary, not a {type(item).__name__}.")
            if ref_images is None and "image" not in item:
                raise InputError(f"There are no ref_images, and item {index} of metadata has no 'image'.")

            source = self._located(item["image"]) if ref_images is None else given["ref_images"]
            if self.judge.protocol.medium == Kind.IMAGE:
                source = _as_the_model_saw_it(source, f"The source of item {index}")
            triples.append((source, given["images"], given["prompts"], self._fields_in(item)))

        return [score.as_rewards(self.judge.protocol) for score in self.judge.score_many(triples)]

    def _fields_in(self, item: Mapping[str, Any]) -> dict[str, Any]:
        """Take a case's further inputs from its metadata, where other rewards may keep keys of their own."""
        known_texts = text_keys(self.judge.protocol)

        fields = {}
        for key, value in item.items():
            is_empty = value is None or (isinstance(value, str | list) and not value)
            if is_empty:
                continue
            if key in known_texts:
                fields[key] = value
            elif key == "references":
                references = [value] if isinstance(value, str | os.PathLike) else as_batch(value, key)
                fields[key] = [self._located(reference) for reference in references]
            elif key in PICTURE_KEYS:
                fields[key] = self._located(value)
            elif key not in _TRAINERS_KEYS:
                known = ", ".join(["image", *PICTURE_KEYS, *known_texts])
                self.judge.warn_once(f"The reward does not use '{key}' in the metadata. It reads: {known}.")
        return fields

    def _located(self, picture: Any) -> Any:
        is_path = isinstance(picture, str | os.PathLike)
        return self._source_folder / Path(picture).expanduser() if is_path else picture


def _as_the_model_saw_it(source: Any, name: str) -> Any:
    """Trainers give their model a source's stored pixels, with no EXIF rotation or colour profile applied."""
    if isinstance(source, str | os.PathLike):
        file = io.BytesIO(as_media(source, name).content())
        with naming(f"{name} ({source})", InputError), loaded_picture(file) as picture:
            source = picture.convert("RGB")

    if isinstance(source, Image.Image):
        return np.asarray(source.convert("RGB"))
    return source


def _values(rewards: Sequence[Mapping[str, float]], metric: str) -> list[float]:
    for index, reward in enumerate(rewards):
        if metric not in reward:
            raise InputError(f"The protocol does not ask '{metric}' of item {index}. Check its metadata.")
    return [reward[metric] for reward in rewards]


def reward_function(
    judge: Judge | str, metric: str = "strict", *, source_folder: str | os.PathLike[str] = "."
) -> RewardFunction:
    """Make a reward from 0 to 1 of a judge, or of a judge's name or address.

    `metric` is "strict", "overall" or a dimension's key. The overall score rewards leaving the picture as it is, so
    it is not the default. Paths in a batch's metadata start at `source_folder`.
    """
    loaded_judge = load_judge(judge) if isinstance(judge, str) else judge
    return RewardFunction(loaded_judge, metric, Path(source_folder))
