"""The trained part of `lite`: plain arrays in a safetensors file, which can run no code.

A Gaussian process for each dimension grades real attempts. Small networks then decide how far an output is no such
attempt, such as an untouched, wrecked or unrelated picture, and what it gets instead.
"""

from dataclasses import dataclass, fields
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from judging.backends.lite.features import VECTOR_SIZES

TOP = 5.0
#: The logit, 88%, at which a gate is half open.
SURE = 2.0


def split(observations: Tensor) -> tuple[Tensor, Tensor]:
    """Into measures and the encoders' vectors."""
    return observations[:, : -sum(VECTOR_SIZES)], observations[:, -sum(VECTOR_SIZES) :]


def standardised(measures: Tensor, centre: Tensor, spread: Tensor) -> Tensor:
    """Levels off beyond four deviations, so that no single wild measure rules."""
    return 4 * torch.tanh((measures - centre) / (4 * spread))


def matern_kernel(first: Tensor, second: Tensor) -> Tensor:
    """The Matern 3/2 kernel between two sets of rows."""
    squares = (first**2).sum(dim=1)[:, None] + (second**2).sum(dim=1) - 2 * first @ second.T
    distance = (3 * squares.clamp(min=1e-8)).sqrt()
    return (1 + distance) * torch.exp(-distance)


def overrides(inputs: Tensor, graded: Tensor, layers: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """The logits of each network's gates, and of the scores behind them, both as (networks, rows, dimensions)."""
    hidden_weights, hidden_bias, out_weights, out_bias = layers
    hidden = torch.nn.functional.gelu(torch.cat([inputs, graded - TOP / 2], dim=-1) @ hidden_weights + hidden_bias)
    return (hidden @ out_weights + out_bias).chunk(2, dim=-1)


def blended(graded: Tensor, gates: Tensor, values: Tensor) -> Tensor:
    return torch.lerp(graded, TOP * torch.sigmoid(values), torch.sigmoid(gates))


@dataclass(frozen=True)
class Head:
    vocabulary: Tensor
    centre: Tensor
    spread: Tensor
    #: The real examples' standardised measures, and what each adds to each dimension.
    support: Tensor
    coefficients: Tensor
    #: How much each measure matters to each dimension.
    relevance: Tensor
    vector_weights: Tensor
    offset: Tensor
    hidden_weights: Tensor
    hidden_bias: Tensor
    out_weights: Tensor
    out_bias: Tensor

    @classmethod
    def load(cls, path: Path) -> "Head":
        return cls(**{name: tensor.float() for name, tensor in load_file(path).items()})

    def save(self, path: Path) -> None:
        halved = ("vocabulary", "support", "hidden_weights")
        tensors = {field.name: getattr(self, field.name).contiguous() for field in fields(self)}
        save_file({name: one.half() if name in halved else one for name, one in tensors.items()}, path)
        path.chmod(0o644)

    def scores(self, observations: Tensor) -> Tensor:
        measures, vectors = split(observations)
        inputs = standardised(measures, self.centre, self.spread)
        graded = grades(
            inputs, vectors, self.support, self.coefficients, self.relevance, self.vector_weights, self.offset
        )
        layers = (self.hidden_weights, self.hidden_bias, self.out_weights, self.out_bias)
        gates, values = (logits.mean(dim=0) for logits in overrides(inputs, graded, layers))
        # The processes grade real edits better, so a gate opens only where the networks are sure.
        return blended(graded, 2 * (gates - SURE), values).clamp(0, TOP)


def grades(
    inputs: Tensor,
    vectors: Tensor,
    support: Tensor,
    coefficients: Tensor,
    relevance: Tensor,
    vector_weights: Tensor,
    offset: Tensor,
) -> Tensor:
    """The Gaussian processes' means, as (rows, dimensions)."""
    curved = [
        matern_kernel(inputs * one, support * one) @ row for one, row in zip(relevance, coefficients, strict=True)
    ]
    return torch.stack(curved, dim=1) + vectors @ vector_weights.T + offset
