"""Showing a reward that has no limits as a score and getting it back, and the protocol of the model that needs this."""

import math
from collections.abc import Mapping

from editrank.protocols.base import Arithmetic, Dimension, Protocol, Question, Scale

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


_HEADS = Question(
    "reward",
    (
        Dimension("following", "Instruction", "How well does the edit follow the instruction?", "not at all", "fully"),
        Dimension("quality", "Quality", "How good does the edited picture look?", "broken", "flawless"),
    ),
)

#: The protocol of the reward model EditReward (arXiv 2509.26346), whose two heads each give an unbounded reward.
EDITREWARD = Protocol(
    key="editreward",
    name="EditReward",
    scale=Scale(0, 100),
    questions=(_HEADS,),
    arithmetic=Arithmetic(
        "The judge's reward r has no limits, so it is shown as 100 / (1 + exp(-r)), which keeps its order. "
        "A case's overall score shows the mean of its two rewards in the same way. The cases are then averaged.",
        logistic=True,
    ),
    following=("following",),
    caveat="The judge was trained to say which of two edits is better, so 50 is no pass mark.",
    own_judge="editreward",
)
