"""Extracts an edit's features, which are the row of numbers that the head reads.

A batch of edits is encoded on all cores, each picture and phrase once.
"""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from editrank.judges.feature_store import FeatureStore, Tensors
from editrank.judges.lite.encoders import EncodedImage, Encoders
from editrank.judges.lite.exact_measures import exact_features
from editrank.judges.lite.exact_requests import read_exact_edits
from editrank.judges.lite.geometry import align, warped
from editrank.judges.lite.instruction_measures import (
    EncodedIntent,
    Vocabulary,
    intent_measures,
    match_measures,
    target_measures,
    text_measures,
)
from editrank.judges.lite.instructions import Intent, is_chinese, read_intent, read_steps
from editrank.judges.lite.picture_measures import Measures, change_map, focus_of, log, patch_measures, pixel_measures
from editrank.media.inputs import Medium

#: The last features of an edit are three of the encoders' own vectors; those before them are measures.
VECTOR_SIZES = (768, 768, 384)
#: A source is the same for every model, so its encoding, of about 2 MB, is kept.
KEPT_SOURCES = 200
KEPT_PHRASES = 5000
MOST_THREADS = 8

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


class _RecentEncodings:
    """Keeps the encodings that were used last in memory, and all of them in the `store`. Threads may share it."""

    def __init__(self, most: int, store: FeatureStore | None) -> None:
        self._most = most
        self._store = store
        self._lock = threading.Lock()
        self.kept: OrderedDict[str, Tensors] = OrderedDict()

    def remembered(self, key: str, compute: Callable[[], Tensors]) -> Tensors:
        tensors = self.kept.get(key)
        if tensors is None:
            tensors = self._store.remembered(key, compute) if self._store else compute()

        with self._lock:
            self.kept[key] = tensors
            self.kept.move_to_end(key)
            if len(self.kept) > self._most:
                self.kept.popitem(last=False)
        return tensors


class FeatureExtractor:
    """Extracts features. It keeps the encodings of sources and phrases, but not of outputs, which seldom recur."""

    def __init__(self, encoders: Encoders, vocabulary: Tensor, store: FeatureStore | None = None) -> None:
        self._encoders = encoders
        self._vocabulary = Vocabulary(vocabulary)
        self._sources = _RecentEncodings(KEPT_SOURCES, store)
        self._phrases = _RecentEncodings(KEPT_PHRASES, store)

    def extract(self, edits: Sequence[Edit]) -> list[Tensor]:
        """Return the features of each edit, as (numbers,). None depends on the others."""
        steps_of_edits = [self._read_steps(instruction) for instruction, _, _ in edits]
        sources = {source.sha256: source for _, source, _ in edits}
        outputs = {output.sha256: output for _, _, output in edits if output.sha256 not in sources}
        texts = {text for step in chain.from_iterable(steps_of_edits) for text in (step.gone, step.new) if text}

        with _workers() as pool:
            # All of the work is started before any result is waited for.
            encoded_outputs = pool.map(self._encode_picture, outputs.values())
            encoded_sources = pool.map(self._encode_source, sources.values())
            phrases = dict(zip(texts, pool.map(self._encode_phrase, texts), strict=True))
            pictures = dict(zip([*outputs, *sources], [*encoded_outputs, *encoded_sources], strict=True))

            rows = pool.map(
                partial(_edit_features, self._encoders, self._vocabulary),
                [pictures[source.sha256] for _, source, _ in edits],
                [pictures[output.sha256] for _, _, output in edits],
                [[self._with_vectors(step, phrases) for step in steps] for steps in steps_of_edits],
            )
            return list(rows)

    def extract_exact(self, edits: Sequence[Edit]) -> list[Tensor]:
        """Return the features of each edit whose instruction asks for exact edits, as (steps, numbers)."""
        with _workers() as pool:
            return list(pool.map(self._extract_exact, edits))

    def _extract_exact(self, edit: Edit) -> Tensor:
        instruction, source, output = edit
        read_words = partial(self._read_words, instruction)
        return exact_features(source.load(), output.load(), read_exact_edits(instruction), read_words)

    def _read_words(self, instruction: str, writing: Image.Image, words: str) -> tuple[float, float]:
        """This is a `WordReader`. Both of its numbers are scaled so that a clear lead is about 1."""
        meaning = self._encoders.meaning(writing)
        phrases = torch.stack([self._encode_phrase(words), self._encode_phrase(instruction)])
        as_words, as_instruction = (functional.normalize(phrases, dim=1) @ meaning).tolist()

        as_rivals = self._vocabulary.rivals @ meaning
        lead = float((as_words - as_rivals.mean()) / (as_rivals.std() + 1e-3))
        return lead / 3, 10 * (as_words - as_instruction)

    def _read_steps(self, instruction: str) -> list[Intent]:
        return [read_intent(instruction)] if self._encoders.version == 1 else read_steps(instruction)

    def _encode_picture(self, medium: Medium) -> EncodedImage:
        return self._encoders.encode(medium.load())

    def _encode_source(self, medium: Medium) -> EncodedImage:
        tensors = self._sources.remembered(f"picture {medium.sha256}", lambda: vars(self._encode_picture(medium)))
        return EncodedImage(**tensors)

    def _encode_phrase(self, text: str) -> Tensor:
        tensors = self._phrases.remembered(f"phrase {text}", lambda: {"meaning": self._encoders.phrase(text)})
        typical = self._vocabulary.typical_in_chinese if is_chinese(text) else self._vocabulary.typical
        return tensors["meaning"] - typical

    def _with_vectors(self, intent: Intent, phrases: Mapping[str, Tensor]) -> EncodedIntent:
        zeros = torch.zeros_like(self._vocabulary.typical)
        return EncodedIntent(intent, phrases.get(intent.gone, zeros), phrases.get(intent.new, zeros))


def _edit_features(
    encoders: Encoders,
    vocabulary: Vocabulary,
    source: EncodedImage,
    output: EncodedImage,
    steps: Sequence[EncodedIntent],
) -> Tensor:
    """Return every measure in a fixed order, and then three vectors.

    A measure that depends on the instruction is the mean over its steps.
    """
    affine = align(source.pixels, output.pixels)
    aligned = warped(output.pixels, affine)

    # Find the main change, and what that region shows in each picture.
    change = change_map(source.patches, output.patches, source.pixels, aligned)
    focus = focus_of(change)
    region_before = encoders.region(source.tokens, focus)
    region_after = encoders.region(output.tokens, focus)

    of_pictures = _in_a_row(
        _framing_measures(affine, float(source.aspect / output.aspect)),
        pixel_measures(source.pixels, output.pixels, aligned, focus),
        patch_measures(source.patches, output.patches, change),
    )

    of_steps = []
    for step in steps:
        groups = [
            intent_measures(step, vocabulary),
            text_measures(source.meaning, output.meaning, step, vocabulary),
            text_measures(region_before, region_after, step, vocabulary),
            target_measures(source, output, aligned, change, step, vocabulary),
        ]
        if encoders.version > 1:
            groups.append(match_measures(source, output, (region_before, region_after), focus, step, vocabulary))
        of_steps.append(_in_a_row(*groups))

    meaning_change = output.meaning - source.meaning
    weights = focus.flatten() + 1e-3
    mean_changed_patch = weights @ output.patches[1:] / weights.sum()
    return torch.cat([of_pictures, torch.stack(of_steps).mean(dim=0), meaning_change, region_after, mean_changed_patch])


def _in_a_row(*groups: Measures) -> Tensor:
    return torch.tensor([value for group in groups for value in group.values()])


def _framing_measures(affine: Tensor, ratio_of_aspects: float) -> Measures:
    """Measure how far the output is zoomed, shifted and reshaped against the source."""
    return {
        "zoom": log((affine[:, :2] - torch.eye(2)).norm(), 0.01),
        "shift": log(affine[:, 2].norm(), 0.01),
        "aspect": log(abs(math.log(ratio_of_aspects)), 0.05),
    }
