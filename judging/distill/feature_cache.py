"""The examples' observations, kept on disk one by one, since making them is nearly all of training's time."""

from collections.abc import Sequence
from functools import cached_property

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from benchmarks.hashing import digest
from benchmarks.media.decode import DECODER_VERSION
from judging.agreement.sets import Item
from judging.backends.lite.encoders import Encoders
from judging.backends.lite.features import FeatureExtractor
from judging.backends.lite.spec import MEASURES_VERSION, locate_encoders
from judging.backends.lite.vocabulary import PHRASES
from judging.distill import TrainingTask

BATCH = 24


class FeatureCache:
    def __init__(self, lesson: TrainingTask) -> None:
        self._progress, self._weights = lesson.progress, locate_encoders(lesson.options)
        recipe = digest([DECODER_VERSION, MEASURES_VERSION, [one.describe() for one in self._weights]])
        self._folder = lesson.work / "observations" / recipe[:16]
        self._folder.mkdir(parents=True, exist_ok=True)

    @cached_property
    def encoders(self) -> Encoders:
        return Encoders(*(one.fetch(self._progress) for one in self._weights))

    @cached_property
    def vocabulary(self) -> Tensor:
        """Rounded as the head stores it."""
        if not self._has("vocabulary"):
            self._keep("vocabulary", torch.stack([self.encoders.phrase(phrase) for phrase in PHRASES]).half())
        return self._read("vocabulary").float()

    def of(self, items: Sequence[Item], stage: str = "") -> Tensor:
        waiting = {_key(item): item for item in items if not self._has(_key(item))}
        # Items that share pictures go together, so that each picture is encoded once.
        keys = sorted(waiting, key=lambda key: (waiting[key].source.sha256, waiting[key].output.sha256))
        for start in range(0, len(keys), BATCH):
            batch = [waiting[key] for key in keys[start : start + BATCH]]
            rows = self._observer.observe([(item.instruction, item.source, item.output) for item in batch])
            for item, row in zip(batch, rows, strict=True):
                self._keep(_key(item), row.clone())
            if stage:
                self._progress(stage, len(items) - len(keys) + start + len(batch), len(items))
        return torch.stack([self._read(_key(item)) for item in items])

    @cached_property
    def _observer(self) -> FeatureExtractor:
        return FeatureExtractor(self.encoders, self.vocabulary)

    def _has(self, key: str) -> bool:
        return (self._folder / key).exists()

    def _read(self, key: str) -> Tensor:
        return load_file(self._folder / key)["values"].clone()

    def _keep(self, key: str, values: Tensor) -> None:
        save_file({"values": values}, draft := self._folder / f"{key}.part")
        draft.replace(self._folder / key)


def _key(item: Item) -> str:
    return digest([item.instruction, item.source.sha256, item.output.sha256])
