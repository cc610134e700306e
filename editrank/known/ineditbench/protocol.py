"""InEdit-Bench's protocol (arXiv 2603.03657).

A source shows the start and the end of a process. An output is a grid of the stages between them.
"""

from editrank.protocols.base import Arithmetic, Dimension, Field, Protocol, Question, Scale

CHECKLIST = Field("checklist", "Checklist")

APPEARANCE = Dimension(
    key="appearance_consistency",
    label="Appearance",
    asks="Does every stage in the grid keep the look and style of the source?",
    guide="The grid's lines and numbers do not count. Be strict.",
    worst="unrelated",
    best="the same in every stage",
)
QUALITY = Dimension(
    key="perceptual_quality",
    label="Quality",
    asks="Is the picture sharp, with nothing warped or smeared?",
    guide="The grid's lines and numbers do not count. Be strict.",
    worst="broken",
    best="flawless",
)
SEMANTICS = Dimension(
    key="semantic_consistency",
    label="Instruction",
    asks="Does the output show the whole requested process, in a tidy grid whose cells are rightly numbered?",
    guide="Be strict.",
    worst="not at all",
    best="fully",
)
LOGIC = Dimension(
    key="logical_coherence",
    label="Logic",
    asks="Does each stage follow from the one before, with none skipped, repeated or out of turn?",
    guide="Take the cells by their numbers, or row by row if they have none. Be strict.",
    worst="no order",
    best="every step follows",
)
SCIENCE = Dimension(
    key="scientific_plausibility",
    label="Science",
    asks="Do the stages show what the checklist calls for, as it would really happen?",
    guide="Be strict.",
    worst="no item",
    best="every item",
)
PROCESS = Dimension(
    key="process_plausibility",
    label="Process",
    asks="Does each of the two outputs take its own route, so that they plainly differ?",
    guide="Be strict.",
    worst="neither does",
    best="both do",
)

PROTOCOL = Protocol(
    key="ineditbench",
    name="InEdit-Bench",
    scale=Scale(1, 5),
    questions=(
        Question(APPEARANCE.key, (APPEARANCE,)),
        Question(QUALITY.key, (QUALITY,), sees_task=False),
        Question(SEMANTICS.key, (SEMANTICS,)),
        Question(LOGIC.key, (LOGIC,)),
        Question(SCIENCE.key, (SCIENCE,), reads=(CHECKLIST,), needs=CHECKLIST),
        Question(PROCESS.key, (PROCESS,), of_pair=True),
    ),
    arithmetic=Arithmetic(
        "A dimension's score is its mean over the cases that it applies to, with 1 to 5 stretched to 0 to 100. The "
        "overall score is the mean of those. Accuracy is the share of one-output cases with a 5 on every dimension.",
        percent=True,
        accuracy_among=LOGIC.key,
        authors_drop_missing=False,
    ),
    following=(SEMANTICS.key, PROCESS.key),
    routes=(("_A", Field("instruction_a", "Route A")), ("_B", Field("instruction_b", "Route B"))),
)
PROTOCOLS = (PROTOCOL,)
