"""A loaded model, and the passes in which it takes a batch of prompts."""

import gc
import logging
import resource
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any, TypeVar

import torch

from judging.backends.base import Request
from judging.backends.vlm.encoding import Encoder
from judging.backends.vlm.features import Features, SourceCache
from judging.backends.vlm.tree import Decoder, Node, Piece

logger = logging.getLogger(__name__)
T = TypeVar("T")

#: On a CUDA GPU and on a CPU: requests in a batch, and new tokens in one pass of the language model.
BATCH_SIZES, PASS_TOKENS = (32, 8), (16_384, 1024)
#: For sources' features: a share of the GPU's memory, or bytes.
GPU_CACHE_SHARE, CPU_CACHE_BYTES = 0.2, 2**29


class Engine:
    def __init__(self, model: Any, encoder: Encoder, cache_megabytes: int | None = None) -> None:
        self.model, self.encoder, self.decoder = model, encoder, Decoder(model)
        self._requests_in_pass = self._tokens_in_pass = 0
        self.on_gpu = model.device.type == "cuda"
        self.batch_size, self.pass_tokens = (one[not self.on_gpu] for one in (BATCH_SIZES, PASS_TOKENS))
        usual = (
            GPU_CACHE_SHARE * torch.cuda.get_device_properties(model.device).total_memory
            if self.on_gpu
            else CPU_CACHE_BYTES
        )
        self.features = Features(
            model, encoder, self.decoder, SourceCache(int(cache_megabytes * 1e6 if cache_megabytes else usual))
        )

    def run(
        self,
        requests: Sequence[Request],
        write: Callable[[Request], str],
        read: Callable[[list[tuple[Request, Node]]], list[T]],
    ) -> list[T]:
        """`write` gives the text after a request's pictures. `read` gets a pass's prompts, not computed yet."""
        order = sorted(
            range(len(requests)),
            key=lambda at: [requests[at].source.sha256, *(one.sha256 for one in requests[at].outputs)],
        )
        results: list[T] = []
        while len(results) < len(order):
            try:
                with closing(self._passes([requests[at] for at in order[len(results) :]], write)) as passes:
                    for prompts in passes:
                        results += read(prompts)
                        prompts.clear()  # its keys and values go before the next pass is built
            except torch.OutOfMemoryError:
                if not self._make_room():
                    raise
            else:
                break
            prompts = []  # those of the pass that failed
            gc.collect()
            torch.cuda.empty_cache()
        return [result for _, result in sorted(zip(order, results, strict=True), key=lambda pair: pair[0])]

    def peak_memory(self) -> int:
        return (
            torch.cuda.max_memory_allocated()
            if self.on_gpu
            else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        )

    def _make_room(self) -> bool:
        """Halves the pass, and when that holds one request, the cache. False if there is nothing left to give."""
        if self._requests_in_pass > 1:
            self.pass_tokens = max(1, min(self.pass_tokens, self._tokens_in_pass) // 2)
        elif self.features.cache.used:
            self.features.cache.halve()
        else:
            return False
        logger.warning("Out of memory. Going on with passes of %s tokens.", self.pass_tokens)
        return True

    def _passes(
        self, requests: Sequence[Request], write: Callable[[Request], str]
    ) -> Generator[list[tuple[Request, Node]], None, None]:
        sights = [self.encoder.sights(request) for request in requests]
        prompts: list[tuple[Request, Node]] = []
        nodes: dict[tuple[str, ...], Node] = {}
        self._requests_in_pass = self._tokens_in_pass = 0
        for request, shown, pieces in zip(requests, sights, self.features.stream(sights), strict=True):
            rest = self.encoder.frame(request)[0]
            parts: list[tuple[str, Piece | None]] = []
            for sight, piece in zip(shown, pieces, strict=True):
                text, _, rest = rest.partition(self.encoder.placeholder(sight.kind))
                parts += [(text, None)] * bool(text) + [(f"\0{sight.key}", piece)]
            parts.append((rest + write(request), None))
            leaf = None
            for depth, (name, seen) in enumerate(parts, 1):
                if (path := tuple(name for name, _ in parts[:depth])) not in nodes:
                    nodes[path] = Node(self.decoder.embed(self.encoder.tokens(name)) if seen is None else seen, leaf)
                    self._tokens_in_pass += len(nodes[path].piece)
                leaf = nodes[path]
            assert leaf is not None
            prompts.append((request, leaf))
            self._requests_in_pass = len(prompts)
            if self._tokens_in_pass >= self.pass_tokens:
                nodes, leaf = {}, None
                yield prompts
                prompts, self._requests_in_pass, self._tokens_in_pass = [], 0, 0
        if prompts:
            yield prompts
