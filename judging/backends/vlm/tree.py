"""A language model's forward pass over a tree of prompts. What they share is computed once, and nothing is padded.

It calls the model's own layers, and leaves out the library's cache and masks, which know only rows of equal length.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch.nn import functional

from judging.backends.base import JudgeUnavailableError
from judging.backends.vlm.attention import attend

#: Those whose layers this module has been checked against.
TEXT_MODELS = ("llama", "qwen3_vl_text")


@dataclass(frozen=True)
class Piece:
    """Some tokens of a prompt, ready for the first layer."""

    embeddings: torch.Tensor
    #: (axes, tokens), counted from the piece's start. Qwen3-VL has three axes.
    positions: torch.Tensor
    #: (layers, tokens, width): what Qwen3-VL adds to a picture's tokens after each of its first layers.
    deep: torch.Tensor | None = None

    def __len__(self) -> int:
        return len(self.embeddings)


@dataclass(eq=False)
class Node:
    piece: Piece
    parent: "Node | None"
    #: For each layer, as (heads, tokens, width). Empty until the node has been computed.
    keys: list[torch.Tensor] = field(default_factory=list)
    values: list[torch.Tensor] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.start: int = self.parent.end if self.parent else 0
        self.end: int = self.start + int(self.piece.positions.max()) + 1

    def path(self) -> list["Node"]:
        nodes = [self]
        while parent := nodes[-1].parent:
            nodes.append(parent)
        return nodes[::-1]

    def keep(self, count: int) -> None:
        """Forgets all but the first tokens of some text."""
        self.keys, self.values = ([one[:, :count] for one in layers] for layers in (self.keys, self.values))
        self.end = self.start + count

    def absorb_parent(self) -> None:
        """So that a long reply does not become a long chain. The parent must have no other child."""
        assert self.parent is not None
        self.keys = [torch.cat(pair, 1) for pair in zip(self.parent.keys, self.keys, strict=True)]
        self.values = [torch.cat(pair, 1) for pair in zip(self.parent.values, self.values, strict=True)]
        self.parent = self.parent.parent


class Decoder:
    def __init__(self, model: Any) -> None:
        inner = model.model
        self._text = inner.language_model if hasattr(inner, "language_model") else inner.text_model
        if (kind := self._text.config.model_type) not in TEXT_MODELS:
            raise JudgeUnavailableError(
                f"Only SmolVLM and Qwen3-VL can be run here, not {kind}. Serve it as an endpoint."
            )
        self._model, self.axes = model, 3 if kind == "qwen3_vl_text" else 1

    def embed(self, tokens: Sequence[int]) -> Piece:
        embeddings = self._text.embed_tokens(torch.tensor(tokens, device=self._model.device))
        return Piece(embeddings, torch.arange(len(tokens)).expand(self.axes, -1))

    def logits(self, reads: Sequence[tuple[Node, int]]) -> torch.Tensor:
        """Computes these nodes and their new ancestors. The logits after each one's last so many tokens, in order."""
        nodes = list(dict.fromkeys(one for node, _ in reads for one in node.path() if not one.keys))
        spans = {
            node: slice(*ends)
            for node, ends in zip(nodes, pairwise([0, *accumulate(len(one.piece) for one in nodes)]), strict=True)
        }
        hidden = torch.cat([node.piece.embeddings for node in nodes])
        positions = torch.cat([node.piece.positions + node.start for node in nodes], dim=1).to(hidden.device)
        turns = [
            one[0, :, None] for one in self._text.rotary_emb(hidden, positions[:, None] if self.axes > 1 else positions)
        ]
        paths = {node: node.path() for node in nodes}
        for depth, layer in enumerate(self._text.layers):
            attended = self._attend(layer.self_attn, _normed(layer.input_layernorm, hidden), turns, spans, paths)
            hidden = hidden + layer.self_attn.o_proj(attended)
            hidden = hidden + layer.mlp(_normed(layer.post_attention_layernorm, hidden))
            for node, span in spans.items():
                if node.piece.deep is not None and depth < len(node.piece.deep):
                    hidden[span] += node.piece.deep[depth]
        read = torch.cat([hidden[spans[node]][-count:] for node, count in reads])
        logits: torch.Tensor = self._model.lm_head(_normed(self._text.norm, read))
        return logits.float()

    def _attend(
        self,
        block: Any,
        hidden: torch.Tensor,
        turns: list[torch.Tensor],
        spans: dict[Node, slice],
        paths: dict[Node, list[Node]],
    ) -> torch.Tensor:
        queries, keys, values = (
            one(hidden).view(len(hidden), -1, block.head_dim) for one in (block.q_proj, block.k_proj, block.v_proj)
        )
        if hasattr(block, "q_norm"):
            queries, keys = _normed(block.q_norm, queries), _normed(block.k_norm, keys)
        queries, keys, values = (
            one.transpose(0, 1) for one in (_turned(queries, *turns), _turned(keys, *turns), values)
        )
        found = []
        for node, span in spans.items():  # parents come first
            depth = len(node.keys)
            node.keys.append(keys[:, span])
            node.values.append(values[:, span])
            seen_keys = torch.cat([one.keys[depth] for one in paths[node]], dim=1)
            seen_values = torch.cat([one.values[depth] for one in paths[node]], dim=1)
            attended = attend(queries[:, span], seen_keys, seen_values, block.scaling)
            found.append(attended.transpose(0, 1).flatten(1))
        return torch.cat(found)


def _normed(norm: Any, values: torch.Tensor) -> torch.Tensor:
    """One fused kernel, where the library's module takes seven."""
    return functional.rms_norm(values, norm.weight.shape, norm.weight, norm.variance_epsilon)


def _turned(values: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    first, second = values.chunk(2, dim=-1)
    return torch.addcmul(values * cos, torch.cat([-second, first], dim=-1), sin)
