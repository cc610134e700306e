"""A language model's forward pass over a tree of prompts. What they share is computed once, and nothing is padded.

It calls the model's own layers, and leaves out the library's cache and masks, which know only rows of equal length.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn import functional

from judging.backends.base import JudgeUnavailableError
from judging.backends.vlm.attention import attend

#: The language models whose layers this module has been checked against.
TEXT_MODELS = ("llama", "qwen3_vl_text")


@dataclass(frozen=True)
class Piece:
    """Some tokens of a prompt, ready for the first layer."""

    #: (tokens, width).
    embeddings: torch.Tensor
    #: (axes, tokens), counted from the piece's start. Qwen3-VL has three axes.
    positions: torch.Tensor
    #: (layers, tokens, width): what Qwen3-VL adds to a picture's tokens after each of its first layers.
    deep: torch.Tensor | None = None

    def __len__(self) -> int:
        return len(self.embeddings)


@dataclass(eq=False)
class Node:
    """A piece in its place in the tree. It attends to itself and to its ancestors."""

    piece: Piece
    parent: "Node | None"
    #: The attention's keys and values for each layer, as (heads, tokens, width). Empty until it is computed.
    keys: list[torch.Tensor] = field(default_factory=list)
    values: list[torch.Tensor] = field(default_factory=list)

    def __post_init__(self) -> None:
        # These are rotary positions. In Qwen3-VL a picture takes up fewer positions than it has tokens.
        self.start: int = self.parent.end if self.parent else 0
        self.end: int = self.start + int(self.piece.positions.max()) + 1

    def path(self) -> list["Node"]:
        """Return the nodes from the root down to this one."""
        nodes = []
        node: Node | None = self
        while node is not None:
            nodes.append(node)
            node = node.parent
        return nodes[::-1]

    def keep(self, count: int) -> None:
        """Forget all but the first `count` tokens. The node must hold text, where a token takes one position."""
        self.keys = [layer_keys[:, :count] for layer_keys in self.keys]
        self.values = [layer_values[:, :count] for layer_values in self.values]
        self.end = self.start + count

    def absorb_parent(self) -> None:
        """Merge the parent into this node, so that a long reply is no long chain. It must be the only child."""
        assert self.parent is not None
        self.keys = [torch.cat(pair, 1) for pair in zip(self.parent.keys, self.keys, strict=True)]
        self.values = [torch.cat(pair, 1) for pair in zip(self.parent.values, self.values, strict=True)]
        self.parent = self.parent.parent


class Decoder:
    """Runs a model's language layers over nodes."""

    def __init__(self, model: Any) -> None:
        inner = model.model
        self._model = model
        self._text = inner.language_model if hasattr(inner, "language_model") else inner.text_model

        kind = self._text.config.model_type
        if kind not in TEXT_MODELS:
            raise JudgeUnavailableError(
                f"Only SmolVLM and Qwen3-VL can be run here, not {kind}. Serve it as an endpoint."
            )

        #: How many axes a position has. Qwen3-VL has time, height and width.
        self.axes = 3 if kind == "qwen3_vl_text" else 1

    def embed(self, tokens: Sequence[int]) -> Piece:
        """Make the piece for some tokens of text."""
        embeddings = self._text.embed_tokens(torch.tensor(tokens, device=self._model.device))
        positions = torch.arange(len(tokens)).expand(self.axes, -1)
        return Piece(embeddings, positions)

    def logits(self, reads: Sequence[tuple[Node, int]]) -> torch.Tensor:
        """Compute these nodes, and those of their ancestors that are new, in one pass.

        Each read is a node and a count. The result has the logits after that many last tokens of each node, in order,
        as (sum of the counts, vocabulary).
        """
        # The new nodes' tokens are laid end to end as the rows of `hidden`, which is (tokens, width).
        spans = _spans_of_new_nodes(node for node, _ in reads)
        paths = {node: node.path() for node in spans}
        hidden = torch.cat([node.piece.embeddings for node in spans])
        rotation = self._rotation(hidden, spans)

        for depth, layer in enumerate(self._text.layers):
            attended = self._attend(layer.self_attn, _normed(layer.input_layernorm, hidden), rotation, spans, paths)
            hidden = hidden + layer.self_attn.o_proj(attended)
            hidden = hidden + layer.mlp(_normed(layer.post_attention_layernorm, hidden))

            for node, span in spans.items():
                if node.piece.deep is not None and depth < len(node.piece.deep):
                    hidden[span] += node.piece.deep[depth]

        wanted_rows = torch.cat([hidden[spans[node]][-count:] for node, count in reads])
        logits: torch.Tensor = self._model.lm_head(_normed(self._text.norm, wanted_rows))
        return logits.float()

    def _rotation(self, hidden: torch.Tensor, nodes: Iterable[Node]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the cosines and sines of the rotary position embedding. Both are (tokens, 1, head width)."""
        positions = torch.cat([node.piece.positions + node.start for node in nodes], dim=1).to(hidden.device)
        if self.axes > 1:
            positions = positions[:, None]  # Qwen3-VL takes (axes, batch, tokens)

        cos, sin = self._text.rotary_emb(hidden, positions)
        return cos[0, :, None], sin[0, :, None]

    def _attend(
        self,
        attention: Any,
        hidden: torch.Tensor,
        rotation: tuple[torch.Tensor, torch.Tensor],
        spans: dict[Node, slice],
        paths: dict[Node, list[Node]],
    ) -> torch.Tensor:
        """Run one layer's attention up to its output projection, and store the keys and values in the nodes."""
        by_head = (len(hidden), -1, attention.head_dim)
        queries = attention.q_proj(hidden).view(by_head)
        keys = attention.k_proj(hidden).view(by_head)
        values = attention.v_proj(hidden).view(by_head)

        if hasattr(attention, "q_norm"):
            queries = _normed(attention.q_norm, queries)
            keys = _normed(attention.k_norm, keys)

        # From here on, all three are (heads, tokens, head width).
        queries = _rotated(queries, *rotation).transpose(0, 1)
        keys = _rotated(keys, *rotation).transpose(0, 1)
        values = values.transpose(0, 1)

        results = []
        for node, span in spans.items():  # parents come first, so their keys are there for their children
            depth = len(node.keys)
            node.keys.append(keys[:, span])
            node.values.append(values[:, span])

            visible_keys = torch.cat([earlier.keys[depth] for earlier in paths[node]], dim=1)
            visible_values = torch.cat([earlier.values[depth] for earlier in paths[node]], dim=1)
            attended = attend(queries[:, span], visible_keys, visible_values, attention.scaling)
            results.append(attended.transpose(0, 1).flatten(1))
        return torch.cat(results)


def _spans_of_new_nodes(leaves: Iterable[Node]) -> dict[Node, slice]:
    """Give consecutive rows to each node on the way to these leaves that is not computed yet. Parents come first."""
    spans: dict[Node, slice] = {}
    start = 0
    for leaf in leaves:
        for node in leaf.path():
            if not node.keys and node not in spans:
                spans[node] = slice(start, start + len(node.piece))
                start += len(node.piece)
    return spans


def _normed(norm: Any, values: torch.Tensor) -> torch.Tensor:
    """Apply an RMS norm in one fused kernel, where the library's module takes seven."""
    return functional.rms_norm(values, norm.weight.shape, norm.weight, norm.variance_epsilon)


def _rotated(values: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    """Apply the rotary position embedding."""
    first, second = values.chunk(2, dim=-1)
    return torch.addcmul(values * cos, torch.cat([-second, first], dim=-1), sin)
