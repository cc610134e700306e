"""The machine's NVIDIA GPUs as the driver's own tool reports them. The web process may ask, since it needs no torch."""

import os
import subprocess


def has_cuda_gpu() -> bool:
    """Whether a GPU is there and not hidden. Torch may still be unable to use it."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    return "GPU 0" in _nvidia_smi("-L")


def driver_version() -> str:
    """Such as "580.65.06". Empty if there is no driver."""
    return _nvidia_smi("--query-gpu=driver_version", "--format=csv,noheader").partition("\n")[0].strip()


def _nvidia_smi(*arguments: str) -> str:
    try:
        return subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True, timeout=20, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
