"""Fitting the head of the `lite` judge to the features of its training examples.

The head has two parts. A Gaussian process for each dimension grades real edits. Small networks, the gates, learn to
override that grade for outputs like the synthetic examples, such as a blank or unchanged picture. Further networks
score the exact edits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from editrank.judges.lite.features import VECTOR_SIZES
from editrank.judges.lite.head import (
    TOP,
    Head,
    blended,
    grades,
    matern_kernel,
    network_logits,
    overrides,
    split,
    standardised,
)

# The Gaussian processes.
#: How firmly the measures are held to equal relevance.
RELEVANCE_PRIOR = 2.0
PROCESS_STEPS = 25

# The ensemble of gate networks.
NETWORKS = 8
HIDDEN = 64
NETWORK_STEPS = 800
BATCH = 128
DROPOUT = 0.2
WEIGHT_DECAY = 0.1
#: The cost of opening the gate on a real edit, or of leaving it shut on a synthetic one, beside the squared error.
GATE_COST = 0.5

# The networks for exact edits.
EXACT_NETWORKS = 4
EXACT_STEPS = 3000


@dataclass(frozen=True)
class Rows:
    """Training examples as tensors, with a row for each example."""

    features: Tensor
    #: A column for each dimension. NaN where nothing is known.
    scores: Tensor
    #: How much each row counts in the loss.
    weights: Tensor

    def where(self, chosen: Tensor) -> "Rows":
        """The rows that the mask `chosen` selects."""
        return Rows(self.features[chosen], self.scores[chosen], self.weights[chosen])


class _Process(NamedTuple):
    """A fitted Gaussian process. `Head` describes the first four parts."""

    coefficients: Tensor
    relevance: Tensor
    vector_weights: Tensor
    offset: Tensor
    #: Each training row's grade, from the process with that row's source picture left out.
    left_out_grades: Tensor


def fit_head(real: Rows, sources: Sequence[str], made: Rows, vocabulary: Tensor, seed: int) -> Head:
    """Fit a head to the teacher's `real` rows and the synthetic `made` rows.

    `sources` names each real row's source picture.
    """
    measures, vectors = split(real.features)
    centre = measures.mean(dim=0)
    spread = measures.std(dim=0).clamp(min=1e-3)
    support = standardised(measures, centre, spread).half().float()  # rounded as it will be stored

    _, source_of_row = np.unique(sources, return_inverse=True)
    processes = [_fit_process(support, vectors, torch.from_numpy(source_of_row), scores) for scores in real.scores.T]
    # Stack each part over the dimensions.
    coefficients, relevance, vector_weights, offset, left_out_grades = map(torch.stack, zip(*processes, strict=True))

    made_measures, made_vectors = split(made.features)
    made_inputs = standardised(made_measures, centre, spread)
    made_grades = grades(made_inputs, made_vectors, support, coefficients, relevance, vector_weights, offset)

    # The gates learn from left-out grades, since those are what they meet on pictures that the head has not seen.
    hidden_weights, hidden_bias, out_weights, out_bias = _fit_gates(
        inputs=torch.cat([support, made_inputs]),
        graded=torch.cat([left_out_grades.T, made_grades]),
        scores=torch.cat([real.scores, made.scores]),
        weights=torch.cat([real.weights, made.weights]),
        is_made=torch.arange(len(support) + len(made_inputs)) >= len(support),
        seed=seed,
    )
    layers = (hidden_weights, hidden_bias, out_weights, out_bias)
    return Head(vocabulary, centre, spread, support, coefficients, relevance, vector_weights, offset, *layers)


class _Covariance:
    """The covariance of one dimension's process, with the parameters that are fitted.

    It adds up a Matern kernel over the measures and several fixed kernels. Those are a linear kernel over each
    encoder vector, one that the outputs of a source share (so that a much-edited picture does not count as many),
    and noise.
    """

    def __init__(self, inputs: Tensor, vectors: Tensor, sources: Tensor) -> None:
        count, width = inputs.shape
        self.inputs = inputs
        self.vector_blocks = torch.split(vectors - vectors.mean(dim=0), list(VECTOR_SIZES), dim=1)
        self.block_norms = [block.square().sum(dim=1).mean() + 1e-6 for block in self.vector_blocks]

        linear = [block @ block.T / norm for block, norm in zip(self.vector_blocks, self.block_norms, strict=True)]
        same_source = (sources[:, None] == sources).float()
        self.noise = torch.eye(count)
        self.fixed_kernels = torch.stack([*linear, same_source, self.noise])

        self.log_relevance = torch.zeros(width, requires_grad=True)
        # The logs of the Matern kernel's variance, its inverse length scale, and the variance of each fixed kernel.
        initial_logs = [0, -1] + [-2.5] * len(linear) + [-2.5, -1.5]
        self.logs = torch.tensor(initial_logs, requires_grad=True)

    def matern_variance(self) -> Tensor:
        return self.logs[0].exp()

    def fixed_variances(self) -> Tensor:
        return self.logs[2:].exp()

    def measure_scales(self) -> Tensor:
        """What each measure is multiplied by before distances are taken."""
        width = self.inputs.shape[1]
        scales: Tensor = (self.log_relevance + self.logs[1]).exp() / width**0.5
        return scales

    def matrix(self) -> Tensor:
        scales = self.measure_scales()
        matern = self.matern_variance() * matern_kernel(self.inputs * scales, self.inputs * scales)
        fixed = torch.tensordot(self.fixed_variances(), self.fixed_kernels, dims=1)
        matrix: Tensor = matern + fixed + 0.01 * self.noise
        return matrix

    def vector_weights(self, solved: Tensor) -> Tensor:
        """The linear kernels' part of the prediction, as one weight for each element of the encoder vectors."""
        # The variances of the last two kernels have no block, and are left over.
        parts = zip(self.fixed_variances(), self.vector_blocks, self.block_norms, strict=False)
        return torch.cat([variance * (solved @ block) / norm for variance, block, norm in parts])


def _fit_process(inputs: Tensor, vectors: Tensor, sources: Tensor, scores: Tensor) -> _Process:
    """Fit one dimension's process by maximising the marginal likelihood."""
    centred_scores = scores - scores.mean()
    covariance = _Covariance(inputs, vectors, sources)

    optimiser = torch.optim.Adam([covariance.log_relevance, covariance.logs], lr=0.15)
    for _ in range(PROCESS_STEPS):
        matrix = covariance.matrix()
        inverse = _invert(matrix.detach())
        solved = inverse @ centred_scores

        # This has the negative log likelihood's gradient, without going back through the factorisation.
        likelihood_term = (matrix * (inverse - solved[:, None] * solved)).sum()
        prior_term = RELEVANCE_PRIOR * covariance.log_relevance.square().sum()
        loss = likelihood_term + prior_term

        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()

    with torch.no_grad():
        inverse = _invert(covariance.matrix())
        solved = inverse @ centred_scores
        vector_weights = covariance.vector_weights(solved)
        return _Process(
            coefficients=solved * covariance.matern_variance(),
            relevance=covariance.measure_scales(),
            vector_weights=vector_weights,
            offset=scores.mean() - vector_weights @ vectors.mean(dim=0),
            left_out_grades=_left_out_grades(scores, sources, inverse, solved),
        )


def _invert(matrix: Tensor) -> Tensor:
    return torch.cholesky_inverse(torch.linalg.cholesky(matrix))


def _left_out_grades(scores: Tensor, sources: Tensor, inverse: Tensor, solved: Tensor) -> Tensor:
    """Predict each source's rows from all other rows. A Gaussian process gives that in closed form, with no refit."""
    predictions = scores.clone()
    for source in sources.unique():  # type: ignore[no-untyped-call]
        rows = sources == source
        predictions[rows] -= torch.linalg.solve(inverse[rows][:, rows], solved[rows])
    return predictions


def _fit_gates(
    inputs: Tensor, graded: Tensor, scores: Tensor, weights: Tensor, is_made: Tensor, seed: int
) -> tuple[Tensor, ...]:
    """Fit the gate networks side by side, each on batches of its own, and return their layers."""
    generator = torch.Generator().manual_seed(seed)
    dimensions = scores.shape[1]
    width = inputs.shape[1] + dimensions
    layers = _new_layers(NETWORKS, width, 2 * dimensions, generator)

    loss_weights = torch.where(scores.isnan(), 0.0, weights[:, None])  # an unknown score costs nothing
    targets = scores.nan_to_num()
    should_open = is_made.float()[:, None].expand_as(targets)

    def batch_loss() -> Tensor:
        rows = torch.randint(len(inputs), (NETWORKS, BATCH), generator=generator)
        dropout_mask = torch.rand(NETWORKS, BATCH, inputs.shape[1], generator=generator) > DROPOUT
        gates, values = overrides(inputs[rows] * dropout_mask / (1 - DROPOUT), graded[rows], layers)
        predictions = blended(graded[rows], gates, values)

        gate_error = functional.binary_cross_entropy_with_logits(gates, should_open[rows], reduction="none")
        squared_error = (predictions - targets[rows]) ** 2
        return (loss_weights[rows] * (squared_error + GATE_COST * gate_error)).mean()

    return _trained(layers, batch_loss, NETWORK_STEPS)


def fit_exact_layers(examples: Rows, seed: int) -> tuple[Tensor, ...]:
    """Fit the networks for exact edits. Each row is one step of an edit."""
    generator = torch.Generator().manual_seed(seed)
    inputs = examples.features
    layers = _new_layers(EXACT_NETWORKS, inputs.shape[1], examples.scores.shape[1], generator)

    loss_weights = torch.where(examples.scores.isnan(), 0.0, examples.weights[:, None])
    shares = examples.scores.nan_to_num() / TOP

    def batch_loss() -> Tensor:
        rows = torch.randint(len(inputs), (EXACT_NETWORKS, BATCH), generator=generator)
        logits = network_logits(inputs[rows], layers)
        return functional.binary_cross_entropy_with_logits(logits, shares[rows], weight=loss_weights[rows])

    return _trained(layers, batch_loss, EXACT_STEPS)


def _new_layers(networks: int, inputs: int, outputs: int, generator: torch.Generator) -> tuple[Tensor, ...]:
    return (
        torch.randn(networks, inputs, HIDDEN, generator=generator) / inputs**0.5 / 2,
        torch.zeros(networks, 1, HIDDEN),
        torch.randn(networks, HIDDEN, outputs, generator=generator) / HIDDEN,
        torch.zeros(networks, 1, outputs),
    )


def _trained(layers: tuple[Tensor, ...], batch_loss: Callable[[], Tensor], steps: int) -> tuple[Tensor, ...]:
    optimiser = torch.optim.AdamW([layer.requires_grad_() for layer in layers], lr=0.005, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)

    for _ in range(steps):
        optimiser.zero_grad()
        batch_loss().backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()

    return tuple(layer.detach() for layer in layers)
