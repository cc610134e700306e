"""The protocol of the reward model EditReward (arXiv 2509.26346), whose two heads each give an unbounded reward."""

from editrank.protocols.base import Arithmetic, Dimension, Protocol, Question, Scale

HEADS = Question(
    "reward",
    (
        Dimension("following", "Instruction", "How well does the edit follow the instruction?", "not at all", "fully"),
        Dimension("quality", "Quality", "How good does the edited picture look?", "broken", "flawless"),
    ),
)

PROTOCOL = Protocol(
    key="editreward",
    name="EditReward",
    scale=Scale(0, 100),
    questions=(HEADS,),
    arithmetic=Arithmetic(
        "The judge's reward r has no limits, so it is shown as 100 / (1 + exp(-r)), which keeps its order. "
        "A case's overall score shows the mean of its two rewards in the same way. The cases are then averaged.",
        logistic=True,
    ),
    following=("following",),
    caveat="The judge was trained to say which of two edits is better, so 50 is no pass mark.",
    own_judge="editreward",
)
