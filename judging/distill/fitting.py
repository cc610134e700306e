"""Fitting `lite`'s head to observations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from judging.backends.lite.features import VECTOR_SIZES
from judging.backends.lite.head import Head, blended, grades, matern_kernel, overrides, split, standardised

#: How firmly the measures are held to equal relevance.
RELEVANCE_PRIOR = 2.0
PROCESS_STEPS = 25
NETWORKS, HIDDEN, NETWORK_STEPS, BATCH = 8, 64, 800, 128
DROPOUT, WEIGHT_DECAY = 0.2, 0.1
#: The cost of opening the gate on a real edit, or of leaving it shut on a made one, beside the squared error.
GATE_COST = 0.5


@dataclass(frozen=True)
class Rows:
    observations: Tensor
    #: NaN where nothing is known.
    scores: Tensor
    weights: Tensor

    def where(self, chosen: Tensor) -> "Rows":
        return Rows(self.observations[chosen], self.scores[chosen], self.weights[chosen])


def fit_head(real: Rows, sources: Sequence[str], made: Rows, vocabulary: Tensor, seed: int) -> Head:
    """`sources` names each real row's source picture."""
    measures, vectors = split(real.observations)
    centre, spread = measures.mean(dim=0), measures.std(dim=0).clamp(min=1e-3)
    support = standardised(measures, centre, spread).half().float()  # as it will be stored
    index = torch.from_numpy(np.unique(sources, return_inverse=True)[1])
    fitted = [_fit_process(support, vectors, index, column) for column in real.scores.T]
    coefficients, relevance, vector_weights, offset, left_out = map(torch.stack, zip(*fitted, strict=True))

    made_measures, made_vectors = split(made.observations)
    made_inputs = standardised(made_measures, centre, spread)
    made_grades = grades(made_inputs, made_vectors, support, coefficients, relevance, vector_weights, offset)
    layers = _fit_gates(
        inputs=torch.cat([support, made_inputs]),
        graded=torch.cat([left_out.T, made_grades]),
        scores=torch.cat([real.scores, made.scores]),
        weights=torch.cat([real.weights, made.weights]),
        is_made=torch.arange(len(support) + len(made_inputs)) >= len(support),
        seed=seed,
    )
    return Head(vocabulary, centre, spread, support, coefficients, relevance, vector_weights, offset, *layers)


def _fit_process(inputs: Tensor, vectors: Tensor, sources: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
    """One dimension's process, by marginal likelihood. The last tensor is each row's grade with its source left out.

    Its covariance adds up a curved part over the measures, a straight part over each encoder vector, a part that the
    outputs of one source share (so that a much-edited picture does not count as many), and noise.
    """
    wanted, (count, width) = scores - scores.mean(), inputs.shape
    blocks = torch.split(vectors - vectors.mean(dim=0), list(VECTOR_SIZES), dim=1)
    norms = [block.square().sum(dim=1).mean() + 1e-6 for block in blocks]
    straight = [block @ block.T / norm for block, norm in zip(blocks, norms, strict=True)]
    fixed = torch.stack([*straight, (sources[:, None] == sources).float(), torch.eye(count)])
    relevance = torch.zeros(width, requires_grad=True)
    logs = torch.tensor([0, -1, *[-2.5] * (len(fixed) - 1), -1.5], requires_grad=True)  # size, reach, each fixed part

    def covariance() -> tuple[Tensor, Tensor]:
        scales = (relevance + logs[1]).exp() / width**0.5
        curved = logs[0].exp() * matern_kernel(inputs * scales, inputs * scales)
        return curved + torch.tensordot(logs[2:].exp(), fixed, dims=1) + 0.01 * fixed[-1], scales

    optimiser = torch.optim.Adam([relevance, logs], lr=0.15)
    for _ in range(PROCESS_STEPS):
        matrix = covariance()[0]
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(matrix.detach()))
        solved = inverse @ wanted
        # This has the negative log likelihood's gradient, without going back through the factorisation.
        loss = (matrix * (inverse - solved[:, None] * solved)).sum() + RELEVANCE_PRIOR * relevance.square().sum()
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()

    with torch.no_grad():
        matrix, scales = covariance()
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(matrix))
        solved, left_out = inverse @ wanted, scores.clone()
        for source in sources.unique():  # type: ignore[no-untyped-call]
            rows = sources == source
            left_out[rows] -= torch.linalg.solve(inverse[rows][:, rows], solved[rows])
        parts = zip(logs[2:].exp(), blocks, norms, strict=False)
        weights = torch.cat([size * (solved @ block) / norm for size, block, norm in parts])
        return solved * logs[0].exp(), scales, weights, scores.mean() - weights @ vectors.mean(dim=0), left_out


def _fit_gates(
    inputs: Tensor, graded: Tensor, scores: Tensor, weights: Tensor, is_made: Tensor, seed: int
) -> tuple[Tensor, ...]:
    chance, dimensions = torch.Generator().manual_seed(seed), scores.shape[1]
    width = inputs.shape[1] + dimensions
    layers = (
        torch.randn(NETWORKS, width, HIDDEN, generator=chance) / width**0.5 / 2,
        torch.zeros(NETWORKS, 1, HIDDEN),
        torch.randn(NETWORKS, HIDDEN, 2 * dimensions, generator=chance) / HIDDEN,
        torch.zeros(NETWORKS, 1, 2 * dimensions),
    )
    optimiser = torch.optim.AdamW([one.requires_grad_() for one in layers], lr=0.005, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, NETWORK_STEPS)
    known, scores = ~scores.isnan() * weights[:, None], scores.nan_to_num()
    opened = is_made.float()[:, None].expand_as(scores)
    for _ in range(NETWORK_STEPS):
        rows = torch.randint(len(inputs), (NETWORKS, BATCH), generator=chance)
        kept = torch.rand(NETWORKS, BATCH, inputs.shape[1], generator=chance) > DROPOUT
        gates, values = overrides(inputs[rows] * kept / (1 - DROPOUT), graded[rows], layers)
        found = blended(graded[rows], gates, values)
        wrong_gate = functional.binary_cross_entropy_with_logits(gates, opened[rows], reduction="none")
        optimiser.zero_grad()
        (known[rows] * ((found - scores[rows]) ** 2 + GATE_COST * wrong_gate)).mean().backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    return tuple(one.detach() for one in layers)
