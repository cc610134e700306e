"""Which protocols each kind of student can learn. This imports no torch, so that a refusal comes at once."""

from pathlib import Path

from benchmarks.errors import RefusalError
from benchmarks.protocols import unieditbench_image
from benchmarks.protocols.base import Protocol
from judging.backends import vlm
from judging.backends.students import Student


def check_learnable(kind: str, protocol: Protocol) -> None:
    """Refuse a protocol that a student of this kind, "lite" or "lora", could not learn or could not judge under."""
    if kind == "lite":
        # Its head has UniEditBench's four dimensions, and its synthetic examples have scores for just those.
        if protocol.key != unieditbench_image.PROTOCOL.key:
            raise RefusalError(f"lite learns only the protocol {unieditbench_image.PROTOCOL.key}.")
        return

    student = Student(Path(), kind, "", {"protocol": protocol.key}, [])
    if not student.as_judge(vlm.STUDENTS[kind]).serves(protocol):
        raise RefusalError(f"A {kind} student cannot judge under the protocol {protocol.key}.")
