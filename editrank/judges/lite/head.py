"""The trained part of `lite`: plain arrays in a safetensors file, which can run no code.

It scores in two stages. A Gaussian process for each dimension grades real attempts at an edit. Then a few small
networks look for outputs that are no such attempt, such as an untouched, wrecked or unrelated picture. Each network
gives a replacement score, and a "gate" that says how far the replacement should override the grade.

An instruction that asks for exact edits, such as a mirror, has measures and networks of its own.
"""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from editrank.judges.lite.features import VECTOR_SIZES

#: The highest score. The lowest is 0.
TOP = 5.0
#: When scoring, a gate is half open where the networks' mean logit is this, which is a probability of 88%.
SURE = 2.0
_EXACT_LAYERS = ("exact_hidden_weights", "exact_hidden_bias", "exact_out_weights", "exact_out_bias")


def split(features: Tensor) -> tuple[Tensor, Tensor]:
    """Split (rows, numbers) into the measures and the encoders' vectors."""
    vector_width = sum(VECTOR_SIZES)
    return features[:, :-vector_width], features[:, -vector_width:]


def standardised(measures: Tensor, centre: Tensor, spread: Tensor) -> Tensor:
    """Return z-scores that level off at four deviations, so that no single wild measure rules."""
    return 4 * torch.tanh((measures - centre) / (4 * spread))


def matern_kernel(first: Tensor, second: Tensor) -> Tensor:
    """Return the Matern 3/2 kernel between two sets of rows, as (rows of first, rows of second)."""
    squared_distance = (first**2).sum(dim=1)[:, None] + (second**2).sum(dim=1) - 2 * first @ second.T
    distance = (3 * squared_distance.clamp(min=1e-8)).sqrt()
    return (1 + distance) * torch.exp(-distance)


def overrides(inputs: Tensor, graded: Tensor, layers: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Run the networks on the standardised measures and the grades.

    Returns the logits of the gates, and those of the replacement scores. Both are (networks, rows, dimensions).
    """
    network_inputs = torch.cat([inputs, graded - TOP / 2], dim=-1)
    return network_logits(network_inputs, layers).chunk(2, dim=-1)


def blended(graded: Tensor, gates: Tensor, values: Tensor) -> Tensor:
    """Move each grade towards its replacement score, as far as its gate is open. `gates` and `values` are logits."""
    return torch.lerp(graded, TOP * torch.sigmoid(values), torch.sigmoid(gates))


def network_logits(inputs: Tensor, layers: tuple[Tensor, ...]) -> Tensor:
    """Run several networks of two layers side by side. Returns (networks, rows, outputs)."""
    hidden_weights, hidden_bias, out_weights, out_bias = layers
    hidden = torch.nn.functional.gelu(inputs @ hidden_weights + hidden_bias)
    return hidden @ out_weights + out_bias


@dataclass(frozen=True)
class Head:
    """All that is trained. Each field is stored in the file under its own name."""

    #: The meanings of `vocabulary.PHRASES`, (phrases, 768).
    vocabulary: Tensor
    #: What standardises each measure. Both are (measures,).
    centre: Tensor
    spread: Tensor

    #: The real training examples' standardised measures, (examples, measures).
    support: Tensor
    #: What each example adds to each dimension, (dimensions, examples).
    coefficients: Tensor
    #: How much each measure matters to each dimension, (dimensions, measures).
    relevance: Tensor
    #: The linear part of a grade: the weights of the encoders' vectors, and a constant for each dimension.
    vector_weights: Tensor
    offset: Tensor

    #: The two layers of the networks. The first axis of each counts the networks.
    hidden_weights: Tensor
    hidden_bias: Tensor
    out_weights: Tensor
    out_bias: Tensor

    #: The same four arrays of the networks for exact edits. A head before version 3 of the measures has none.
    exact_layers: tuple[Tensor, ...] = ()

    @classmethod
    def load(cls, path: Path) -> "Head":
        tensors = {name: tensor.float() for name, tensor in load_file(path).items()}
        exact_layers = tuple(tensors.pop(name) for name in _EXACT_LAYERS if name in tensors)
        return cls(**tensors, exact_layers=exact_layers)

    def save(self, path: Path) -> None:
        """Write the file. The three largest tensors are stored in 16 bits, which keeps it small enough to ship."""
        arrays = dict(vars(self))
        arrays |= zip(_EXACT_LAYERS, arrays.pop("exact_layers"), strict=False)

        tensors = {name: array.contiguous() for name, array in arrays.items()}
        for name in ("vocabulary", "support", "hidden_weights"):
            tensors[name] = tensors[name].half()

        save_file(tensors, path)
        path.chmod(0o644)

    def scores(self, features: Tensor) -> Tensor:
        """Turn (rows, numbers) into (rows, dimensions), from 0 to TOP."""
        measures, vectors = split(features)
        inputs = standardised(measures, self.centre, self.spread)
        graded = grades(
            inputs, vectors, self.support, self.coefficients, self.relevance, self.vector_weights, self.offset
        )

        layers = (self.hidden_weights, self.hidden_bias, self.out_weights, self.out_bias)
        gate_logits, replacement_logits = overrides(inputs, graded, layers)

        # The Gaussian processes grade real edits better, so a gate opens only where the networks are sure.
        gates = 2 * (gate_logits.mean(dim=0) - SURE)
        return blended(graded, gates, replacement_logits.mean(dim=0)).clamp(0, TOP)

    def exact_scores(self, steps: Tensor) -> Tensor:
        """Turn one edit's exact features, (steps, numbers), into the mean of its steps' scores, (dimensions,)."""
        logits = network_logits(steps, self.exact_layers).mean(dim=0)
        return TOP * torch.sigmoid(logits).mean(dim=0)


def grades(
    inputs: Tensor,
    vectors: Tensor,
    support: Tensor,
    coefficients: Tensor,
    relevance: Tensor,
    vector_weights: Tensor,
    offset: Tensor,
) -> Tensor:
    """Return the Gaussian processes' means, as (rows, dimensions).

    Each is a kernel part in the standardised measures, plus a linear part in the encoders' vectors.
    """
    kernel_parts = []
    for dimension_relevance, dimension_coefficients in zip(relevance, coefficients, strict=True):
        kernel = matern_kernel(inputs * dimension_relevance, support * dimension_relevance)
        kernel_parts.append(kernel @ dimension_coefficients)

    return torch.stack(kernel_parts, dim=1) + vectors @ vector_weights.T + offset
