"""The features of training examples, kept on disk one by one, since extracting them takes most of the time."""

from collections.abc import Callable, Sequence
from functools import cached_property

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from editrank.agreement.sets import Item
from editrank.hashing import digest
from editrank.judges.lite import MEASURES_VERSION, locate_encoders
from editrank.judges.lite.encoders import Encoders
from editrank.judges.lite.features import Edit, FeatureExtractor
from editrank.judges.lite.vocabulary import PHRASES
from editrank.media.decode import DECODER_VERSION
from editrank.training import TrainingTask

BATCH = 24

Extract = Callable[[FeatureExtractor, Sequence[Edit]], list[Tensor]]


class FeatureCache:
    """Gives the features of items, and extracts only those that no earlier run has stored."""

    def __init__(self, task: TrainingTask) -> None:
        self._progress = task.progress
        self._weights = locate_encoders(task.options)

        # Whatever can change a feature is in the folder's name, so that stale ones are never read.
        recipe = digest([DECODER_VERSION, MEASURES_VERSION, [weights.describe() for weights in self._weights]])
        self._folder = task.work / "observations" / recipe[:16]
        self._folder.mkdir(parents=True, exist_ok=True)

    @cached_property
    def encoders(self) -> Encoders:
        siglip, dino = (weights.fetch(self._progress) for weights in self._weights)
        return Encoders(siglip, dino)

    @cached_property
    def vocabulary(self) -> Tensor:
        """The embeddings of the vocabulary's phrases, rounded to 16 bits as the head stores them."""
        if not self._has("vocabulary"):
            embeddings = torch.stack([self.encoders.phrase(phrase) for phrase in PHRASES])
            self._store("vocabulary", embeddings.half())
        return self._read("vocabulary").float()

    def of(self, items: Sequence[Item], stage: str = "") -> Tensor:
        """A row of features for each item. With a `stage`, progress is reported under that name."""
        return torch.stack(self._extracted(items, stage, "", FeatureExtractor.extract))

    def of_exact(self, items: Sequence[Item], stage: str = "") -> list[Tensor]:
        """For each item whose instruction asks for exact edits, a row of features for each step."""
        return self._extracted(items, stage, "exact-", FeatureExtractor.extract_exact)

    def _extracted(self, items: Sequence[Item], stage: str, prefix: str, extract: Extract) -> list[Tensor]:
        missing = {_key(item): item for item in items if not self._has(prefix + _key(item))}
        # Items that share pictures go together, so that each picture is encoded once.
        waiting = sorted(missing.values(), key=lambda item: (item.source.sha256, item.output.sha256))
        done = len(items) - len(waiting)

        for start in range(0, len(waiting), BATCH):
            batch = waiting[start : start + BATCH]
            rows = extract(self._extractor, [(item.instruction, item.source, item.output) for item in batch])
            for item, row in zip(batch, rows, strict=True):
                self._store(prefix + _key(item), row)

            done += len(batch)
            if stage:
                self._progress(stage, done, len(items))

        return [self._read(prefix + _key(item)) for item in items]

    @cached_property
    def _extractor(self) -> FeatureExtractor:
        return FeatureExtractor(self.encoders, self.vocabulary)

    def _has(self, key: str) -> bool:
        return (self._folder / key).exists()

    def _read(self, key: str) -> Tensor:
        return load_file(self._folder / key)["values"].clone()

    def _store(self, key: str, values: Tensor) -> None:
        """Write and then rename, so that an interruption leaves no half-written file under the key."""
        partial_file = self._folder / f"{key}.part"
        save_file({"values": values}, partial_file)
        partial_file.replace(self._folder / key)


def _key(item: Item) -> str:
    return digest([item.instruction, item.source.sha256, item.output.sha256])
