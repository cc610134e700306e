"""Runs pictures and videos through the vision tower, and keeps the sources' features between runs."""

import inspect
import random
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any

import torch
from torch.nn import functional
from transformers.vision_utils import get_vision_interpolation_indices_and_weights, get_vision_position_ids

from editrank.judges.feature_store import FeatureStore
from editrank.judges.prompts.visuals import VisualInput
from editrank.judges.vlm.attention import rotated
from editrank.judges.vlm.devices import send
from editrank.judges.vlm.encoding import Encoder
from editrank.judges.vlm.tree import Decoder, Piece

#: How many pictures are decoded ahead of the model, each in a thread. Videos go one at a time.
AHEAD = 6
#: Where the processor puts the pixels of each kind of input.
_PIXELS = {"image": "pixel_values", "video": "pixel_values_videos"}


class SourceCache:
    """The features of sources, within a budget of bytes.

    When it is full, a random source is dropped. Dropping the oldest would be the worst choice: every run goes through
    the sources in the same order, so the oldest is the one that is wanted next.
    """

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._random = random.Random(0)
        self.pieces: dict[str, Piece] = {}
        #: In bytes.
        self.used = 0

    def add(self, key: str, piece: Piece) -> None:
        size = _bytes(piece)
        if key in self.pieces or size > self._budget:
            return

        while self.used + size > self._budget:
            dropped_key = self._random.choice(list(self.pieces))
            self.used -= _bytes(self.pieces.pop(dropped_key))

        self.pieces[key] = piece
        self.used += size

    def clear(self) -> None:
        self.pieces = {}
        self.used = 0

    def halve(self) -> None:
        """Empty the cache, and allow it only half of what it held."""
        self._budget = self.used // 2
        self.clear()


def _bytes(piece: Piece) -> int:
    return piece.embeddings.nbytes + (0 if piece.deep is None else piece.deep.nbytes)


class Features:
    """Turns pictures and videos into pieces of a prompt."""

    def __init__(self, model: Any, encoder: Encoder, decoder: Decoder, cache: SourceCache) -> None:
        self._model = model
        self._encoder = encoder
        self._decoder = decoder
        self.cache = cache
        self.store: FeatureStore | None = None

    def stream(self, groups: Sequence[Sequence[VisualInput]]) -> Iterator[list[Piece]]:
        """Yield each group's pieces. A piece that several groups show is made once, and held until its last use."""
        last_use: dict[str, int] = {}
        for index, group in enumerate(groups):
            last_use |= {visual.key: index for visual in group}
        held = {key: self.cache.pieces[key] for key in last_use if key in self.cache.pieces}
        held |= self._read_stored(visual for visual in chain.from_iterable(groups) if visual.key not in held)

        # The rest are decoded once each, in the order in which they are first needed.
        missing = {visual.key: visual for visual in chain.from_iterable(groups) if visual.key not in held}
        waiting = deque(missing.values())
        decoding: deque[Future[Any]] = deque()
        ahead = 1 if waiting and waiting[0].kind == "video" else AHEAD

        with ThreadPoolExecutor(ahead) as pool:
            for index, group in enumerate(groups):
                for visual in group:
                    if visual.key not in held:
                        while waiting and len(decoding) <= ahead:
                            decoding.append(pool.submit(self._prepare, waiting.popleft()))
                        held[visual.key] = self.see(decoding.popleft().result())
                        self._write_to_store(visual, held[visual.key])
                    if visual.is_source:
                        self.cache.add(visual.key, held[visual.key])

                yield [held[visual.key] for visual in group]
                held = {key: piece for key, piece in held.items() if last_use[key] > index}

    def _read_stored(self, visuals: Iterable[VisualInput]) -> dict[str, Piece]:
        """Return the pieces of those sources that are on disk, by their keys."""
        pieces = {}
        for key in {visual.key for visual in visuals if visual.is_source}:
            tensors = self.store.read(key) if self.store else None
            if tensors:
                pieces[key] = Piece(**tensors)
        return pieces

    def _write_to_store(self, visual: VisualInput, piece: Piece) -> None:
        if self.store and visual.is_source:
            self.store.write(visual.key, {name: part for name, part in vars(piece).items() if part is not None})

    def _prepare(self, visual: VisualInput) -> Any:
        """Do all of a picture's work on the CPU, so that the thread that feeds the GPU is spared it."""
        inputs = self._encoder.encode_alone(visual)
        name = _PIXELS[visual.kind]
        inputs[name] = inputs[name].to(self._model.dtype)
        if self._model.device.type == "cuda":
            inputs[name] = inputs[name].pin_memory()
        return inputs

    @torch.no_grad()
    def see(self, inputs: Any) -> Piece:
        """Run one picture or video through the vision tower, alone, so that its features cannot depend on any other.

        `inputs` comes from `_prepare`. Its tokens are some markers, and a slot for each feature.
        """
        model = self._model
        kind = "video" if "video_grid_thw" in inputs else "image"
        pixels = send(inputs[_PIXELS[kind]], model.device)

        tokens = inputs["input_ids"][0]
        text = self._decoder.embed(tokens.tolist())
        is_slot = tokens == getattr(model.config, f"{kind}_token_id")
        slots = send(is_slot.nonzero()[:, 0], model.device)

        if self._decoder.axes == 1:
            return self._smolvlm_piece(pixels, text, slots)
        return self._qwen_piece(inputs, kind, pixels, text, slots)

    def _smolvlm_piece(self, pixels: torch.Tensor, text: Piece, slots: torch.Tensor) -> Piece:
        inner = self._model.model
        hidden = inner.vision_model(pixel_values=pixels[0]).last_hidden_state
        features = inner.connector(hidden)[0]
        return Piece(text.embeddings.index_copy(0, slots, features), text.positions)

    def _qwen_piece(self, inputs: Any, kind: str, pixels: torch.Tensor, text: Piece, slots: torch.Tensor) -> Piece:
        """Qwen3-VL also gives "deepstack" features for its first layers, and positions on three axes."""
        inner = self._model.model
        features, deepstack = _run_qwen_tower(inner.visual, pixels, inputs[f"{kind}_grid_thw"])

        parameters = inspect.signature(inner.get_rope_index).parameters
        arguments = {name: inputs[name] for name in inputs if name in parameters}
        positions, _ = inner.get_rope_index(**arguments)

        deep = features.new_zeros(len(deepstack), *text.embeddings.shape)
        deep.index_copy_(1, slots, deepstack)
        return Piece(text.embeddings.index_copy(0, slots, features), positions[:, 0], deep)


def _run_qwen_tower(tower: Any, pixels: torch.Tensor, grid: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return one picture's or video's features as (tokens, width), and its "deepstack" as (layers, tokens, width).

    `grid` is on the CPU. Its one row counts the frames, and the patches down and across.

    This calls the model's own layers. The library's forward pass reads sizes back from the GPU in every block, so the
    card stands idle while Python catches up.
    """
    frames = int(grid[0, 0])
    hidden = tower.patch_embed(pixels) + _learned_positions(tower, grid, pixels)

    positions = get_vision_position_ids(grid, tower.spatial_merge_size)
    cos, sin = tower.rotary_emb(hidden, send(positions, pixels.device))

    deepstack = []
    for depth, block in enumerate(tower.blocks):
        hidden = hidden + _attend(block.attn, block.norm1(hidden), cos[:, None], sin[:, None], frames)
        hidden = hidden + block.mlp(block.norm2(hidden))

        if depth in tower.deepstack_visual_indexes:
            merger = tower.deepstack_merger_list[tower.deepstack_visual_indexes.index(depth)]
            deepstack.append(merger(hidden))
    return tower.merger(hidden), torch.stack(deepstack)


def _learned_positions(tower: Any, grid: torch.Tensor, pixels: torch.Tensor) -> torch.Tensor:
    """Stretch the tower's square table of positions over the patches."""
    indices, weights = get_vision_interpolation_indices_and_weights(
        grid,
        num_grid_per_side=tower.num_grid_per_side,
        mode=tower.interpolation_mode,
        align_corners=tower.interpolation_align_corners,
        spatial_merge_size=tower.spatial_merge_size,
    )
    neighbours: torch.Tensor = tower.pos_embed(send(indices, pixels.device))
    weighted = neighbours * send(weights, pixels.device)[:, :, None]
    return weighted.sum(dim=1).to(pixels.dtype)


def _attend(attention: Any, hidden: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, frames: int) -> torch.Tensor:
    """Let each patch attend to all patches of its frame."""
    heads = attention.num_heads
    projected = attention.qkv(hidden).view(len(hidden), 3 * heads, -1)
    queries, keys = rotated(projected[:, : 2 * heads], cos, sin).to(hidden.dtype).chunk(2, dim=1)
    values = projected[:, 2 * heads :]

    # Each becomes (frames, heads, patches, head width).
    by_frame = [part.unflatten(0, (frames, -1)).transpose(1, 2) for part in (queries, keys, values)]
    attended = functional.scaled_dot_product_attention(by_frame[0], by_frame[1], by_frame[2], scale=attention.scaling)
    result: torch.Tensor = attention.proj(attended.transpose(1, 2).reshape(hidden.shape))
    return result
