"""GEdit-Bench's protocol (arXiv 2504.17761), after VIEScore: two calls a case, each with two answers from 0 to 10."""

from editrank.protocols.base import Arithmetic, Dimension, Field, Protocol, Question, Scale

SEMANTICS = Question(
    "sc",
    (
        Dimension("success", "Success", "Was the requested change really made?", "not made", "made fully"),
        Dimension(
            "restraint",
            "Restraint",
            "Did the edit change no more than it had to?",
            "a different scene",
            "only what was needed",
        ),
    ),
    lowest_as=Dimension(
        "sc", "Semantics", "The lower of two answers: was the change made, and was no more changed than needed?"
    ),
)
QUALITY = Question(
    "pq",
    (
        Dimension(
            "naturalness",
            "Naturalness",
            "Do the light, shadows, sizes and distances in this picture look real?",
            "not at all",
            "wholly",
        ),
        Dimension(
            "cleanness",
            "Cleanness",
            "Is this picture free of smears, warped bodies or faces, watermarks and seams?",
            "full of them",
            "free of them",
        ),
    ),
    sees_task=False,
    lowest_as=Dimension(
        "pq", "Quality", "The lower of two answers about the output alone: does it look real, and is it free of flaws?"
    ),
)

PROTOCOL = Protocol(
    key="gedit",
    name="GEdit-Bench",
    scale=Scale(0, 10),
    questions=(SEMANTICS, QUALITY),
    arithmetic=Arithmetic(
        "A case's overall score is the square root of Semantics times Quality. Every column is the mean of the "
        "categories' means, so a small category weighs as much as a large one.",
        geometric=True,
        macro=True,
    ),
    following=("sc",),
    subsets=(Field("intersection_exist", "Intersection", "flag"),),
    authors_layout="<MODEL>/fullset/{folder}/{language}/{stem}.png",
)
PROTOCOLS = (PROTOCOL,)
