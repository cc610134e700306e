"""A language model's forward pass over a tree of prompts. What they share is computed once, and nothing is padded.

It calls the model's own layers, and leaves out the library's cache and masks, which know only rows of equal length.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn import functional

from editrank.judges.base import JudgeUnavailableError
from editrank.judges.vlm.attention import Lengths, attend, rotated
from editrank.judges.vlm.devices import send

#: The language models whose layers this module has been checked against.
TEXT_MODELS = ("llama", "qwen3_vl_text")
#: Nodes attend together until they see this many keys in all. Each needs a copy of the keys that it sees.
GROUP_KEYS = 65_536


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
    #: The attention's keys and values for each layer, as (tokens, heads, width). Empty until it is computed.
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

    def visible_tokens(self) -> int:
        """Count the tokens of this node and its ancestors."""
        return sum(len(node.keys[0]) if node.keys else len(node.piece) for node in self.path())

    def keep(self, count: int) -> None:
        """Forget all but the first `count` tokens. The node must hold text, where a token takes one position."""
        self.keys = [layer_keys[:count] for layer_keys in self.keys]
        self.values = [layer_values[:count] for layer_values in self.values]
        self.end = self.start + count

    def absorb_parent(self) -> None:
        """Merge the parent into this node, so that a long reply is no long chain. It must be the only child."""
        assert self.parent is not None
        self.keys = [torch.cat(pair) for pair in zip(self.parent.keys, self.keys, strict=True)]
        self.values = [torch.cat(pair) for pair in zip(self.parent.values, self.values, strict=True)]
        self.parent = self.parent.parent


class _Group:
    """New nodes that follow one another in a pass, and attend in one call."""

    def __init__(self, nodes: Sequence[Node], rows: slice) -> None:
        device = nodes[0].piece.embeddings.device
        self._rows = rows
        self._visible = [earlier for node in nodes for earlier in node.path()]
        self._query_lengths = Lengths([len(node.piece) for node in nodes], device)
        self._key_lengths = Lengths([node.visible_tokens() for node in nodes], device)

    def attend(self, queries: torch.Tensor, depth: int, scale: float) -> torch.Tensor:
        """Attend with these nodes' rows of the pass's `queries`, over the keys that the nodes hold for this layer."""
        keys = torch.cat([node.keys[depth] for node in self._visible])
        values = torch.cat([node.values[depth] for node in self._visible])
        return attend(queries[self._rows], keys, values, self._query_lengths, self._key_lengths, scale)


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

    def bytes_per_token(self) -> int:
        """Estimate a token's memory in a pass: its keys and values, the widest layer's work, and its piece."""
        config = self._text.config
        keys_and_values = 2 * config.num_hidden_layers * config.num_key_value_heads * config.head_dim
        numbers = keys_and_values + 3 * config.intermediate_size + 12 * config.hidden_size
        return int(numbers * self._model.dtype.itemsize)

    def embed(self, tokens: Sequence[int]) -> Piece:
        """Make the piece for some tokens of text."""
        embeddings = self._text.embed_tokens(send(torch.tensor(tokens), self._model.device))
        positions = torch.arange(len(tokens)).expand(self.axes, -1)
        return Piece(embeddings, positions)

    def logits(self, reads: Sequence[tuple[Node, int]]) -> torch.Tensor:
        """Compute these nodes, and those of their ancestors that are new, in one pass.

        Each read is a node and a count. The result has the logits after that many last tokens of each node, in order,
        as (sum of the counts, vocabulary).
        """
        # The new nodes' tokens are laid end to end as the rows of `hidden`, which is (tokens, width).
        spans = _spans_of_new_nodes(node for node, _ in reads)
        groups = _groups(spans)
        hidden = torch.cat([node.piece.embeddings for node in spans])
        rotation = self._rotation(hidden, spans)

        for depth, layer in enumerate(self._text.layers):
            attention = layer.self_attn
            queries = self._project(attention, _normed(layer.input_layernorm, hidden), rotation, list(spans))
            attended = torch.cat([group.attend(queries, depth, attention.scaling) for group in groups])
            hidden = hidden + attention.o_proj(attended.flatten(1))
            hidden = hidden + layer.mlp(_normed(layer.post_attention_layernorm, hidden))

            for node, span in spans.items():
                if node.piece.deep is not None and depth < len(node.piece.deep):
                    hidden[span] += node.piece.deep[depth]

        wanted_rows = torch.cat([hidden[spans[node]][-count:] for node, count in reads])
        logits: torch.Tensor = self._model.lm_head(_normed(self._text.norm, wanted_rows))
        return logits.float()

    def _rotation(self, hidden: torch.Tensor, nodes: Iterable[Node]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the cosines and sines of the rotary position embedding. Both are (tokens, 1, head width)."""
        positions = torch.cat([node.piece.positions + node.start for node in nodes], dim=1)
        positions = send(positions, hidden.device)
        if self.axes > 1:
            positions = positions[:, None]  # Qwen3-VL takes (axes, batch, tokens)

        cos, sin = self._text.rotary_emb(hidden, positions)
        return cos[0, :, None], sin[0, :, None]

    def _project(
        self, attention: Any, hidden: torch.Tensor, rotation: tuple[torch.Tensor, torch.Tensor], nodes: Sequence[Node]
    ) -> torch.Tensor:
        """Return one layer's queries as (tokens, heads, head width), and store its keys and values in the nodes."""
        by_head = (len(hidden), -1, attention.head_dim)
        queries = attention.q_proj(hidden).view(by_head)
        keys = attention.k_proj(hidden).view(by_head)
        values = attention.v_proj(hidden).view(by_head)

        if hasattr(attention, "q_norm"):
            queries = _normed(attention.q_norm, queries)
            keys = _normed(attention.k_norm, keys)

        sizes = [len(node.piece) for node in nodes]
        for node, node_keys in zip(nodes, torch.split(rotated(keys, *rotation), sizes), strict=True):
            node.keys.append(node_keys)
        for node, node_values in zip(nodes, torch.split(values, sizes), strict=True):
            node.values.append(node_values)
        return rotated(queries, *rotation)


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


def _groups(spans: dict[Node, slice]) -> list[_Group]:
    """Cut a pass's nodes into groups. A group ends with the node that brings it to `GROUP_KEYS`."""
    runs: list[list[Node]] = []
    keys = GROUP_KEYS
    for node in spans:
        if keys >= GROUP_KEYS:
            runs.append([])
            keys = 0
        runs[-1].append(node)
        keys += node.visible_tokens()
    return [_Group(nodes, slice(spans[nodes[0]].start, spans[nodes[-1]].stop)) for nodes in runs]


def _normed(norm: Any, values: torch.Tensor) -> torch.Tensor:
    """Apply an RMS norm in one fused kernel, where the library's module takes seven."""
    return functional.rms_norm(values, norm.weight.shape, norm.weight, norm.variance_epsilon)
