"""Turns a source, an output and an instruction into an observation: the row of numbers that the head reads."""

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
from judging.backends.lite.intent import Intent, read_intent
from judging.backends.lite.patch_measures import change_map, focus_of, patch_measures
from judging.backends.lite.pixel_measures import Measures, log, pixel_measures
from judging.backends.lite.target_measures import target_measures
from judging.backends.lite.text_measures import EncodedIntent, Vocabulary, intent_measures, text_measures

#: The last numbers of an observation are three of the encoders' own vectors; those before them are measures.
VECTOR_SIZES = (768, 768, 384)
#: A source is the same for every model, so its encoding, of about 2 MB, is kept.
KEPT_SOURCES = 200
KEPT_PHRASES = 5000
MOST_THREADS = 8

K = TypeVar("K")
V = TypeVar("V")
#: An instruction, its source and an output.
Edit = tuple[str, Medium, Medium]


@contextmanager
def _workers() -> Iterator[ThreadPoolExecutor]:
    """Give a pool that works on one picture in each core.

    That is quicker than sharing each small matrix product among the cores, and it rounds alike on any number of them.
    """
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(min(threads, MOST_THREADS), initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(threads)


class FeatureExtractor:
    """Makes observations, and keeps the encodings of the sources and phrases that it has met lately."""

    def __init__(self, encoders: Encoders, vocabulary: Tensor) -> None:
        self._encoders = encoders
        self._vocabulary = Vocabulary(vocabulary)
        self._sources: OrderedDict[str, EncodedImage] = OrderedDict()
        self._phrases: OrderedDict[str, Tensor] = OrderedDict()

    def observe(self, edits: Sequence[Edit]) -> Tensor:
        """Return an observation for each edit, as (edits, numbers). No row depends on the others."""
        intents = [read_intent(instruction) for instruction, _, _ in edits]
        sources = {source.sha256: source for _, source, _ in edits}
        outputs = {output.sha256: output for _, _, output in edits if output.sha256 not in sources}
        texts: dict[str, str] = {}
        for intent in intents:
            texts |= {text: text for text in (intent.gone, intent.new) if text}

        with _workers() as pool:
            # An output is seldom met twice, so none is kept.
            wait_for_outputs = _start_encoding(pool, outputs, self._encode_picture, OrderedDict(), 0)
            wait_for_sources = _start_encoding(pool, sources, self._encode_picture, self._sources, KEPT_SOURCES)
            wait_for_phrases = _start_encoding(pool, texts, self._encode_phrase, self._phrases, KEPT_PHRASES)
            phrases = wait_for_phrases()
            pictures = wait_for_outputs() | wait_for_sources()

            rows = pool.map(
                self._observe_edit,
                [pictures[source.sha256] for _, source, _ in edits],
                [pictures[output.sha256] for _, _, output in edits],
                [self._with_vectors(intent, phrases) for intent in intents],
            )
            return torch.stack(list(rows))

    def _encode_picture(self, medium: Medium) -> EncodedImage:
        return self._encoders.view(medium.load())

    def _encode_phrase(self, text: str) -> Tensor:
        return self._encoders.phrase(text) - self._vocabulary.typical

    def _with_vectors(self, intent: Intent, phrases: Mapping[str, Tensor]) -> EncodedIntent:
        zeros = torch.zeros_like(self._vocabulary.typical)
        return EncodedIntent(intent, phrases.get(intent.gone, zeros), phrases.get(intent.new, zeros))

    def _observe_edit(self, source: EncodedImage, output: EncodedImage, intent: EncodedIntent) -> Tensor:
        """Return one edit's observation: every measure in a fixed order, and then three vectors."""
        affine = align(source.pixels, output.pixels)
        aligned = warped(output.pixels, affine)

        # Find the main change, and what that region shows in each picture.
        change = change_map(source.patches, output.patches, source.pixels, aligned)
        focus = focus_of(change)
        region_before = self._encoders.region(source.tokens, focus)
        region_after = self._encoders.region(output.tokens, focus)

        groups = (
            _framing_measures(affine, source.aspect, output.aspect),
            pixel_measures(source.pixels, output.pixels, aligned, focus),
            patch_measures(source.patches, output.patches, change),
            intent_measures(intent, self._vocabulary),
            text_measures(source.meaning, output.meaning, intent, self._vocabulary),
            text_measures(region_before, region_after, intent, self._vocabulary),
            target_measures(source, output, aligned, change, intent, self._vocabulary),
        )
        measures: list[float] = []
        for group in groups:
            measures.extend(group.values())

        meaning_change = output.meaning - source.meaning
        weights = focus.flatten() + 1e-3
        mean_changed_patch = weights @ output.patches[1:] / weights.sum()
        return torch.cat([torch.tensor(measures), meaning_change, region_after, mean_changed_patch])


def _framing_measures(affine: Tensor, source_aspect: float, output_aspect: float) -> Measures:
    """Measure how far the output is zoomed, shifted and reshaped against the source."""
    return {
        "zoom": log((affine[:, :2] - torch.eye(2)).norm(), 0.01),
        "shift": log(affine[:, 2].norm(), 0.01),
        "aspect": log(abs(math.log(source_aspect / output_aspect)), 0.05),
    }


def _start_encoding(
    pool: ThreadPoolExecutor,
    inputs: Mapping[str, K],
    encode: Callable[[K], V],
    cache: OrderedDict[str, V],
    cache_size: int,
) -> Callable[[], dict[str, V]]:
    """Start to encode the inputs that the cache lacks, and return a function that waits for all of the encodings.

    That function also updates the cache, from which the entries that were used longest ago are dropped.
    """
    futures = {key: pool.submit(encode, value) for key, value in inputs.items() if key not in cache}

    def wait() -> dict[str, V]:
        # A cached entry is taken out and put back, which moves it to the recent end.
        encodings = {key: futures[key].result() if key in futures else cache.pop(key) for key in inputs}
        cache.update(encodings)
        while len(cache) > cache_size:
            cache.popitem(last=False)
        return encodings

    return wait
