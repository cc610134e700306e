"""Which protocols each kind of student can learn. This imports no torch, so that a refusal comes at once."""

from editrank.errors import RefusalError
from editrank.protocols.base import Protocol


def check_learnable(kind: str, protocol: Protocol) -> None:
    """Refuse a protocol that a student of this kind could not learn. A "lora" student can learn any."""
    # The head of `lite` has UniEditBench's four dimensions, and its synthetic examples have scores for just those.
    if kind == "lite" and protocol.key != "unieditbench-image":
        raise RefusalError("lite learns only the protocol unieditbench-image.")
