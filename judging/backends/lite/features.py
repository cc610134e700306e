"""From a source, an output and an instruction to the numbers that the head reads."""

import math
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor

from judging.backends.base import Medium
from judging.backends.lite.encoders import EncodedImage, Encoders
from judging.backends.lite.geometry import align, warped
from judging.backends.lite.intent import read_intent
from judging.backends.lite.patch_measures import change_map, focus_of, patch_measures
from judging.backends.lite.pixel_measures import log, pixel_measures
from judging.backends.lite.target_measures import target_measures
from judging.backends.lite.text_measures import EncodedIntent, Vocabulary, intent_measures, text_measures

#: The last numbers of an observation are three of the encoders' own vectors; those before them are measures.
VECTOR_SIZES = (768, 768, 384)
#: A source is the same for every model, so its view, of about 2 MB, is kept.
KEPT_SOURCES = 200
KEPT_PHRASES = 5000
MOST_THREADS = 8

K = TypeVar("K")
V = TypeVar("V")
#: An instruction, its source and an output.
Edit = tuple[str, Medium, Medium]


@contextmanager
def _workers() -> Iterator[ThreadPoolExecutor]:
    """One picture to a core. That beats sharing each small product among cores, and rounds alike on any number."""
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(min(threads, MOST_THREADS), initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(threads)


class FeatureExtractor:
    def __init__(self, encoders: Encoders, vocabulary: Tensor) -> None:
        self._encoders, self._vocabulary = encoders, Vocabulary(vocabulary)
        self._sources: OrderedDict[str, EncodedImage] = OrderedDict()
        self._phrases: OrderedDict[str, Tensor] = OrderedDict()

    def observe(self, edits: Sequence[Edit]) -> Tensor:
        """A row for each edit. No row depends on the others."""
        intents = [read_intent(instruction) for instruction, _, _ in edits]
        sources = {source.sha256: source for _, source, _ in edits}
        outputs = {output.sha256: output for _, _, output in edits if output.sha256 not in sources}
        texts = {text: text for intent in intents for text in (intent.gone, intent.new) if text}
        with _workers() as pool:
            pending = (
                _fetch(pool, OrderedDict(), 0, outputs, self._view),
                _fetch(pool, self._sources, KEPT_SOURCES, sources, self._view),
            )
            phrases = _fetch(pool, self._phrases, KEPT_PHRASES, texts, self._phrase)()
            views, nothing = pending[0]() | pending[1](), torch.zeros_like(self._vocabulary.typical)
            rows = pool.map(
                self._compare,
                [views[source.sha256] for _, source, _ in edits],
                [views[output.sha256] for _, _, output in edits],
                [EncodedIntent(one, phrases.get(one.gone, nothing), phrases.get(one.new, nothing)) for one in intents],
            )
            return torch.stack(list(rows))

    def _view(self, medium: Medium) -> EncodedImage:
        return self._encoders.view(medium.load())

    def _phrase(self, text: str) -> Tensor:
        return self._encoders.phrase(text) - self._vocabulary.typical

    def _compare(self, source: EncodedImage, output: EncodedImage, wish: EncodedIntent) -> Tensor:
        affine = align(source.pixels, output.pixels)
        aligned = warped(output.pixels, affine)
        change = change_map(source.patches, output.patches, source.pixels, aligned)
        focus = focus_of(change)
        before, after = (self._encoders.region(view.tokens, focus) for view in (source, output))
        frame = {
            "zoom": log((affine[:, :2] - torch.eye(2)).norm(), 0.01),
            "shift": log(affine[:, 2].norm(), 0.01),
            "aspect": log(abs(math.log(source.aspect / output.aspect)), 0.05),
        }
        groups = (
            frame,
            pixel_measures(source.pixels, output.pixels, aligned, focus),
            patch_measures(source.patches, output.patches, change),
            intent_measures(wish, self._vocabulary),
            text_measures(source.meaning, output.meaning, wish, self._vocabulary),
            text_measures(before, after, wish, self._vocabulary),
            target_measures(source, output, aligned, change, wish, self._vocabulary),
        )
        weights = focus.flatten() + 1e-3
        vectors = (output.meaning - source.meaning, after, weights @ output.patches[1:] / weights.sum())
        return torch.cat([torch.tensor([value for group in groups for value in group.values()]), *vectors])


def _fetch(
    pool: ThreadPoolExecutor, kept: OrderedDict[str, V], most: int, wanted: Mapping[str, K], make: Callable[[K], V]
) -> Callable[[], dict[str, V]]:
    """Starts making what is not kept. The function that it returns waits for it all."""
    futures = {key: pool.submit(make, thing) for key, thing in wanted.items() if key not in kept}

    def collect() -> dict[str, V]:
        found = {key: futures[key].result() if key in futures else kept.pop(key) for key in wanted}
        kept.update(found)
        while len(kept) > most:
            kept.popitem(last=False)
        return found

    return collect
