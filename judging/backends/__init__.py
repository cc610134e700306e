"""Judges by name. Every module here that defines `JUDGES` is registered."""

import importlib
import os
import pkgutil
import subprocess
from functools import cache

from benchmarks.hashing import digest
from benchmarks.media.decode import DECODER_VERSION
from benchmarks.protocols.base import Protocol
from judging.backends.base import JudgeKind, JudgeSpec, JudgeUnavailableError


@cache
def all_judges() -> dict[str, JudgeKind]:
    modules = (importlib.import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__))
    return {name: kind for module in modules for name, kind in getattr(module, "JUDGES", {}).items()}


def get_judge(name: str) -> JudgeKind:
    if name not in all_judges():
        raise JudgeUnavailableError(f"There is no judge '{name}'. Known: {', '.join(sorted(all_judges()))}.")
    return all_judges()[name]


def describe(name: str, spec: JudgeSpec, protocol: Protocol) -> dict[str, object]:
    if not spec.serves(protocol):
        raise JudgeUnavailableError(f"The judge {name} cannot score under the protocol {protocol.key}.")
    return {"judge": name, "protocol": protocol.key, "decoder": DECODER_VERSION, **spec.describe(protocol)}


def fingerprint(name: str, spec: JudgeSpec, protocol: Protocol) -> str:
    return digest(describe(name, spec, protocol))


def default_judge() -> str:
    return "unieditbench-4b" if _has_cuda_gpu() else "smolvlm"


def _has_cuda_gpu() -> bool:
    """Asks the driver's own tool, since the web process may not import torch."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return "GPU 0" in listing.stdout
