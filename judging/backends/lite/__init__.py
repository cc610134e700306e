"""A judge for CPUs: frozen small encoders, measures of what changed and where, and a trained head."""

from dataclasses import replace
from pathlib import Path

from judging.backends.base import JudgeUnavailableError, Options
from judging.backends.lite.spec import HEAD, MEASURES_VERSION, LiteSpec, locate_encoders
from judging.backends.students import Student, StudentKind
from judging.backends.weights import file_hash

SHIPPED = Path(__file__).with_name("shipped")
ABOUT = (
    "A small judge that runs without a GPU, for trying things and for quick feedback. "
    "Its numbers cannot be set beside a paper's."
)


def lite_student(student: Student, options: Options) -> LiteSpec:
    if student.settings["measures"] != MEASURES_VERSION:
        raise JudgeUnavailableError(f"The head in {student.folder} was trained for another release's measures.")
    try:
        sha256 = file_hash(student.folder / HEAD, options.folder)
    except OSError as error:
        raise JudgeUnavailableError(f"{student.folder / HEAD} cannot be read: {error.strerror}.") from error
    return LiteSpec(
        *locate_encoders(options), student.folder / HEAD, sha256, options.number("EDITRANK_BATCH_SIZE") or 8
    )


STUDENTS = {"lite": StudentKind(lite_student, frozenset({"unieditbench-image", "unieditbench-video"}))}
JUDGES = {"lite": replace(Student.read(SHIPPED), about=ABOUT).as_judge(STUDENTS["lite"])}
