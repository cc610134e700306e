"""`lite`, a judge for CPUs: frozen small encoders, measures of what changed and where, and a trained head.

An edit goes through the modules in this order:

1. `instructions` reads the instruction as steps, each with what should disappear and what should appear.
2. `encoders` turns both pictures, and those phrases, into vectors.
3. `features` lays the output over the source (`geometry`), and collects the `picture_measures` and the
   `instruction_measures` into one row of numbers.
4. `head` turns that row into a score for each dimension.

An instruction that asks only for exact edits, such as a mirror, goes another way. `exact_requests` reads it,
`exact_measures` compares the pictures, and `head` has networks for those measures.

A video is scored as a few of its frames, and `temporal` adds a score for its motion.

The head knows a measure only by its position in the row. So adding, reordering or changing a measure needs a new
`MEASURES_VERSION`, and a newly trained head.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

from editrank.judges.base import Backend, FeatureDisk, JudgeUnavailableError, Options
from editrank.judges.feature_store import FeatureStore
from editrank.judges.lite.temporal import TEMPORAL_VERSION, VIDEO_FRAMES
from editrank.judges.students import Student, StudentKind
from editrank.judges.weights import Weights, file_hash, locate
from editrank.media.facts import Kind
from editrank.progress import Progress
from editrank.protocols.base import Protocol

#: Raise it with any change to a measure or to the vocabulary, and keep the old ones for the heads that have them.
#: Version 1 keeps fine colour, reads one English sentence, and has no `match_measures`.
#: Version 2 has no `exact_measures`.
MEASURES_VERSION = 3
#: What the encoders compute in, on every machine.
PRECISION = "float32"

SIGLIP = "google/siglip2-base-patch16-224@75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
DINO = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
HEAD = "head.safetensors"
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


@dataclass(frozen=True)
class LiteSpec:
    """A `lite` judge before it is loaded: the two frozen encoders, and the file of the trained head."""

    siglip: Weights
    dino: Weights
    head: Path
    head_sha256: str
    batch_size: int
    #: The version of the measures that the head was trained on.
    measures: int = MEASURES_VERSION
    feature_disk: FeatureDisk | None = field(default=None, compare=False)

    def describe(self, protocol: Protocol) -> dict[str, object]:
        description: dict[str, object] = {
            "backend": "lite",
            "siglip": self.siglip.describe(),
            "dino": self.dino.describe(),
            "precision": PRECISION,
            "measures": self.measures,
            "head": self.head_sha256,
        }
        if protocol.medium == Kind.VIDEO:
            description["frames"] = VIDEO_FRAMES
            description["temporal"] = TEMPORAL_VERSION
        return description

    def load(self, progress: Progress) -> Backend:
        from editrank.judges.lite.backend import load_backend  # this imports torch

        siglip_folder = self.siglip.fetch(progress)
        dino_folder = self.dino.fetch(progress)
        recipe = ["lite", PRECISION, self.measures, self.siglip.describe(), self.dino.describe()]
        store = FeatureStore(self.feature_disk, recipe) if self.feature_disk else None

        progress("Loading the encoders", 0, 0)
        return load_backend(siglip_folder, dino_folder, self.head, self.measures, store, self.batch_size)


def locate_encoders(options: Options) -> tuple[Weights, Weights]:
    """Find the weights of SigLIP2 and of DINOv2, in that order."""
    siglip = locate(options, "EDITRANK_LITE_SIGLIP", SIGLIP)
    dino = locate(options, "EDITRANK_LITE_DINO", DINO)
    return siglip, dino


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
