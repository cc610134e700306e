"""What a judge gives for one edit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean, geometric_mean

from editrank.protocols import logistic
from editrank.protocols.arithmetic import case_overall, case_strict
from editrank.protocols.base import Protocol


@dataclass(frozen=True)
class Score:
    """The scores of one edit, on the scale of the judge's protocol. A reward model gives its raw rewards instead."""

    overall: float
    #: The overall score, counted only as far as the instruction was followed. A raw reward stays as it is.
    strict: float
    dimensions: dict[str, float]
    #: The judge's own standard deviation for each dimension, where it has one. A reward model also has "overall".
    sigma: dict[str, float] = field(default_factory=dict)
    #: The dimensions as a board shows them. They differ from `dimensions` only for a reward model.
    on_board: dict[str, float] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, protocol: Protocol, scores: Mapping[str, float], score_std: Mapping[str, float]) -> "Score":
        """Add up one edit's scores, which are on the protocol's scale."""
        scores = dict(scores)
        sigma = {key: value for key, value in score_std.items() if key in scores}
        if not protocol.arithmetic.logistic:
            return cls(case_overall(protocol, scores), case_strict(protocol, scores), scores, sigma, scores)

        scale = protocol.scale
        rewards = logistic.to_rewards(scores, scale)
        reward = fmean(rewards.values())

        sigma = {key: value / logistic.slope(scores[key], scale) for key, value in sigma.items()}
        if sigma and min(sigma.values()) > 0:
            sigma["overall"] = geometric_mean(sigma.values())  # EditReward averages its heads' logarithms.
        return cls(reward, reward, rewards, sigma, scores)

    def as_rewards(self, protocol: Protocol) -> dict[str, float]:
        """The strict score, the overall score and each dimension, from 0 to 1 as trainers expect."""
        scale = protocol.scale
        values = {**self.dimensions, "overall": self.overall, "strict": self.strict}
        if protocol.arithmetic.logistic:
            values = {key: logistic.to_score(value, scale) for key, value in values.items()}
        return {key: min(1.0, max(0.0, scale.share(value))) for key, value in values.items()}
