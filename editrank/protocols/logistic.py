"""Showing a reward that has no limits on a protocol's scale, and getting the reward back from the score."""

import math
from collections.abc import Mapping

from editrank.protocols.base import Scale

#: Rewards are cut off here. Much further out, a score would be too near the scale's end to give its reward back.
LARGEST_REWARD = 20.0


def to_score(reward: float, scale: Scale) -> float:
    """Map a reward onto the scale with the logistic function, which keeps the order of any two rewards."""
    if math.isnan(reward):
        return reward
    reward = max(-LARGEST_REWARD, min(LARGEST_REWARD, reward))
    return scale.low + (scale.high - scale.low) / (1 + math.exp(-reward))


def to_reward(score: float, scale: Scale) -> float:
    """Undo `to_score`. The scale's ends, which no reward reaches, give infinities."""
    share = scale.share(score)
    if share <= 0:
        return -math.inf
    if share >= 1:
        return math.inf
    return math.log(share / (1 - share))


def to_rewards(scores: Mapping[str, float], scale: Scale) -> dict[str, float]:
    return {key: to_reward(score, scale) for key, score in scores.items()}


def slope(score: float, scale: Scale) -> float:
    """How much the score changes for a small change of the reward. It carries a standard deviation across."""
    share = scale.share(score)
    return (scale.high - scale.low) * share * (1 - share)
