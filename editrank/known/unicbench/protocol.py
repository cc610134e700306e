"""UnicBench's protocol (arXiv 2512.02790): three calls a case from 0 to 10, and a fourth where it needs reasoning."""

from editrank.protocols.base import Arithmetic, Dimension, Field, Protocol, Question, Scale

POINTS = Field("reasoning_points", "Reasoning points", "list")

FOLLOWING = Dimension(
    key="if",
    label="Instruction",
    asks="Was everything that was requested done, to the right thing, and nothing more?",
    guide="Count down from 10. A skipped part, a change that nobody requested and a damaged object cost 3 each. "
    "Editing the wrong thing costs 2, a wrong expression 2 to 4, and bad limbs, a wrong number of people or an "
    "untidy cut-out 3 to 5.",
    worst="nothing like the request",
    best="exactly the request",
)
CONSISTENCY = Dimension(
    key="nc",
    label="Consistency",
    asks="Is whatever the request does not touch still as it was, on the edited thing and around it?",
    guide="Count down from 10. An object that appears, vanishes or changes in number costs 3, as does any plain "
    "difference. A faint difference costs 2, and a badly broken shape 4 or 5.",
    worst="all different",
    best="the same",
)
QUALITY = Dimension(
    key="vq",
    label="Quality",
    asks="Does the result look natural and blend in, or carry a requested style throughout?",
    guide="Count down from 10. A flaw costs 2 if slight, 3 if plain and 4 if glaring; one in a person's body costs 4. "
    "A style that covers only a part costs 2 to 4, an unrequested shift of tone 2 or 3, and an unclear result 2.",
    worst="broken",
    best="flawless",
)
REASONING = Dimension(
    key="ra",
    label="Reasoning",
    asks="Does the result show what the request implies, as the reasoning points spell it out?",
    guide="Count down from 10. A skipped edit, a surplus edit and a wrong conclusion cost 3 each. An unmet point, a "
    "forgotten consequence, a thing copied where it should have moved and a near miss cost 2 each.",
    worst="no edit, or a wholly wrong one",
    best="every point met",
)

PROTOCOL = Protocol(
    key="unicbench",
    name="UnicBench",
    scale=Scale(0, 10),
    questions=(
        Question(FOLLOWING.key, (FOLLOWING,)),
        Question(CONSISTENCY.key, (CONSISTENCY,)),
        Question(QUALITY.key, (QUALITY,)),
        Question(REASONING.key, (REASONING,), reads=(POINTS,), needs=POINTS),
    ),
    arithmetic=Arithmetic(
        "A case's overall score is the geometric mean of its dimensions, so one 0 makes it 0. Every column is a mean "
        "over the cases; Reasoning covers only those with reasoning points.",
        geometric=True,
    ),
    following=(FOLLOWING.key,),
    authors_layout="<MODEL>/{folder}/{language}/{stem}.png",
)
PROTOCOLS = (PROTOCOL,)
