"""Pictures and videos through the vision tower, with the sources' features kept between runs."""

import inspect
import random
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import torch

from judging.backends.vlm.encoding import Encoder
from judging.backends.vlm.tree import Decoder, Piece
from judging.backends.vlm.visual_inputs import VisualInput

#: Pictures that are decoded ahead of the model, each in a thread. Videos go one at a time.
AHEAD = 6


class SourceCache:
    """When it is full, a random source goes. Runs go through the sources in one order, so the oldest is wanted next."""

    def __init__(self, budget: int) -> None:
        self._budget, self._chance, self.used = budget, random.Random(0), 0
        self.pieces: dict[str, Piece] = {}

    def add(self, key: str, piece: Piece) -> None:
        if key not in self.pieces and _bytes(piece) <= self._budget:
            while self.used + _bytes(piece) > self._budget:
                self.used -= _bytes(self.pieces.pop(self._chance.choice(list(self.pieces))))
            self.pieces[key] = piece
            self.used += _bytes(piece)

    def clear(self) -> None:
        self.pieces, self.used = {}, 0

    def halve(self) -> None:
        self._budget = self.used // 2
        self.clear()


def _bytes(piece: Piece) -> int:
    return piece.embeddings.nbytes + (0 if piece.deep is None else piece.deep.nbytes)


class Features:
    def __init__(self, model: Any, encoder: Encoder, decoder: Decoder, cache: SourceCache) -> None:
        self._model, self._encoder, self._decoder, self.cache = model, encoder, decoder, cache

    def stream(self, groups: Sequence[Sequence[VisualInput]]) -> Iterator[list[Piece]]:
        """Each group's pieces. One that several groups show is made once, and held until its last use."""
        last_use = {sight.key: at for at, group in enumerate(groups) for sight in group}
        held = {key: self.cache.pieces[key] for key in last_use.keys() & self.cache.pieces.keys()}
        waiting = deque({sight.key: sight for group in groups for sight in group if sight.key not in held}.values())
        ahead = 1 if waiting and waiting[0].kind == "video" else AHEAD
        with ThreadPoolExecutor(ahead) as pool:
            coming: deque[Future[Any]] = deque()
            for at, group in enumerate(groups):
                for sight in group:
                    if sight.key not in held:
                        while waiting and len(coming) <= ahead:
                            coming.append(pool.submit(self._encoder.encode_alone, waiting.popleft()))
                        held[sight.key] = self.see(coming.popleft().result())
                    if sight.is_source:
                        self.cache.add(sight.key, held[sight.key])
                yield [held[sight.key] for sight in group]
                held = {key: piece for key, piece in held.items() if last_use[key] > at}

    @torch.no_grad()
    def see(self, inputs: Any) -> Piece:
        """One picture or video alone, so that its features cannot depend on any other."""
        model, tokens = self._model, inputs["input_ids"][0]
        text = self._decoder.embed(tokens.tolist())
        kind = "video" if "video_grid_thw" in inputs else "image"
        places = (tokens == getattr(model.config, f"{kind}_token_id")).nonzero()[:, 0].to(model.device)
        pixels = inputs["pixel_values_videos" if kind == "video" else "pixel_values"].to(model.device, model.dtype)
        if self._decoder.axes == 1:
            seen = model.model.connector(model.model.vision_model(pixel_values=pixels[0]).last_hidden_state)[0]
            return Piece(text.embeddings.index_copy(0, places, seen), text.positions)

        found = model.model.visual(pixels, grid_thw=inputs[f"{kind}_grid_thw"].to(model.device))
        seen, deep = found if isinstance(found, tuple) else (found.pooler_output, found.deepstack_features)
        taken = inspect.signature(model.model.get_rope_index).parameters  # they differ between releases
        positions, _ = model.model.get_rope_index(**{name: inputs[name] for name in inputs if name in taken})
        spread = seen.new_zeros(len(deep), *text.embeddings.shape).index_copy_(1, places, torch.stack(list(deep)))
        return Piece(text.embeddings.index_copy(0, places, seen), positions[:, 0], spread)
