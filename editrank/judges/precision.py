"""The precision in which a judge computes. It is part of the fingerprint, so neither machine nor caller may choose it.

The web process imports every module of this package, so torch is imported only when something is computed.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from editrank.judges.base import Options

DTYPES = ("bfloat16", "float16", "float32")


def chosen_dtype(options: Options, usual: str) -> str:
    """Return the name of the torch type that the operator has chosen, or else the judge's `usual` one."""
    others = [dtype for dtype in DTYPES if dtype != usual]
    return options.choice("EDITRANK_DTYPE", usual, *others)


@contextmanager
def exact_arithmetic() -> Iterator[None]:
    """Compute in the tensors' own types, whatever shortcuts torch or a training loop has switched on."""
    import torch

    with _shortcuts_off, torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


class _ShortcutsOff:
    """Torch's switches belong to the whole process. The first thread to enter sets them, and the last resets them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._resets = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                _switch_shortcuts_off(self._resets)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._resets.close()


_shortcuts_off = _ShortcutsOff()


def _switch_shortcuts_off(resets: ExitStack) -> None:
    """Set torch's switches, and add to `resets` what puts each back."""
    import torch

    backends: Any = torch.backends
    switches = [
        # Newer GPUs and CPUs can multiply float32 with 10 or 7 bits. For convolutions on a GPU, that is the default.
        (backends.cuda.matmul, "fp32_precision", "ieee"),
        (backends.cudnn.conv, "fp32_precision", "ieee"),
        (backends.mkldnn.matmul, "fp32_precision", "ieee"),
        (backends.mkldnn.conv, "fp32_precision", "ieee"),
        # A GPU may add up 16-bit products in 16 bits, at sizes that depend on the card.
        (backends.cuda.matmul, "allow_bf16_reduced_precision_reduction", False),
        (backends.cuda.matmul, "allow_fp16_reduced_precision_reduction", False),
        (backends.cuda.matmul, "allow_fp16_accumulation", False),
    ]
    for owner, name, _ in switches:
        resets.callback(setattr, owner, name, getattr(owner, name))

    # Torch has an older switch too, and raises errors while the two disagree. If they do already, it is not in use.
    with suppress(RuntimeError):
        resets.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
    torch.set_float32_matmul_precision("highest")

    for owner, name, value in switches:
        setattr(owner, name, value)
