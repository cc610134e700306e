"""`lite`, a judge for CPUs: frozen small encoders, measures of what changed and where, and a trained head.

An edit goes through the modules in this order:

1. `steps` reads the instruction as steps. For each, `intent` or `chinese` finds what should disappear and appear.
2. `encoders` turns both pictures, and those phrases, into vectors.
3. `observation` lays the output over the source (`geometry`), and collects the `*_measures` into one row of numbers.
4. `head` turns that row into a score for each dimension.

An instruction that asks only for exact edits, such as a mirror, goes another way. `exact_requests` reads it,
`exact_layout` and `exact_measures` compare the pictures, and `head` has networks for those measures.

A video is scored as a few of its frames, and `temporal` adds a score for its motion.

The head knows a measure only by its position in the row. So adding, reordering or changing a measure needs a new
`settings.MEASURES_VERSION`, and a newly trained head.
"""

from dataclasses import replace
from pathlib import Path

from editrank.judges.base import JudgeUnavailableError, Options
from editrank.judges.lite.settings import MEASURES_VERSION
from editrank.judges.lite.spec import HEAD, LiteSpec, locate_encoders
from editrank.judges.students import Student, StudentKind
from editrank.judges.weights import file_hash

SHIPPED = Path(__file__).with_name("shipped")
LIMITS = (
    "It sees each picture at 224 pixels, so it misses fine detail.",
    "It cannot check counts, spelling, or where a thing is and which way it faces.",
    "It knows a mirror, a rotation or a zoom only where that, or other such exact edits, is all that is asked for.",
    "It often misses that a neighbour of the target was changed too.",
    "It reads English and Chinese instructions, but was trained only on English ones.",
    "It learnt from photographs that another AI model scored, so it may do worse on drawings and diagrams.",
)
ABOUT = (
    "A small judge that runs without a GPU, for trying things and for quick feedback. "
    "Its scores cannot be compared with those in papers."
)


def lite_student(student: Student, options: Options) -> LiteSpec:
    """Make the spec of a trained head. The shipped judge is such a student too."""
    measures = student.settings["measures"]
    if measures not in range(1, MEASURES_VERSION + 1):
        raise JudgeUnavailableError(f"The head in {student.folder} was trained for another release's measures.")

    head = student.folder / HEAD
    try:
        head_sha256 = file_hash(head, options.folder)
    except OSError as error:
        raise JudgeUnavailableError(f"{head} cannot be read: {error.strerror}.") from error

    siglip, dino = locate_encoders(options)
    batch_size = options.number("EDITRANK_BATCH_SIZE") or 8
    return LiteSpec(siglip, dino, head, head_sha256, batch_size, measures, options.feature_disk())


STUDENTS = {"lite": StudentKind(lite_student, frozenset({"unieditbench-image", "unieditbench-video"}))}
_SHIPPED_JUDGE = Student.read(SHIPPED).as_judge(STUDENTS["lite"])
JUDGES = {"lite": replace(_SHIPPED_JUDGE, about=ABOUT, limits=LIMITS)}
