"""Checks of NVIDIA's driver, torch and the GPU's memory."""

from collections.abc import Iterator

from editrank.judges import nvidia
from editrank.judges.doctor import Check, Status


def check_machine(gigabytes_needed: int, *, needs_bfloat16: bool = False) -> Iterator[Check]:
    """Check that torch runs here, and that the GPU has room for the judges.

    `gigabytes_needed` is the GPU memory of the judges that will be loaded. With 0, a GPU is optional.
    """
    if nvidia.has_cuda_gpu():
        yield Check("driver", Status.OK, f"NVIDIA {nvidia.driver_version()}.")
    elif gigabytes_needed:
        yield Check(
            "driver",
            Status.FAILED,
            "nvidia-smi shows no GPU, or CUDA_VISIBLE_DEVICES hides it. Install NVIDIA's driver, run the worker on "
            "another machine, or choose a judge that needs no GPU, such as lite.",
        )
    else:
        yield Check("driver", Status.OK, "There is no GPU, and none is needed.")

    try:
        from editrank.judges.vlm import devices
    except (ImportError, OSError) as error:
        yield Check("torch", Status.FAILED, f"Torch cannot be imported ({error}). Run make install.")
        return

    if problem := devices.gpu_problem():
        status = Status.FAILED if gigabytes_needed else Status.WARNING
        yield Check("torch", status, f"{problem.cause} {problem.advice}")
        return
    yield Check("torch", Status.OK, f"{devices.torch_version()}.")

    if memory := devices.gpu_memory():
        yield _check_memory(*memory, gigabytes_needed)
        if needs_bfloat16 and (problem := devices.bfloat16_problem()):
            yield Check("precision", Status.FAILED, f"{problem.cause} {problem.advice}")


def _check_memory(name: str, free: int, total: int, gigabytes_needed: int) -> Check:
    state = f"{name} has {free / 1e9:.1f} of {total / 1e9:.1f} GB free"
    if free >= gigabytes_needed * 1e9:
        return Check("GPU memory", Status.OK, f"{state}.")

    if total >= gigabytes_needed * 1e9:
        advice = "Stop the programs that nvidia-smi lists, or choose another card with CUDA_VISIBLE_DEVICES."
    else:
        advice = "Use a larger card, a smaller judge, or an endpoint."
    return Check("GPU memory", Status.FAILED, f"{state}, and {gigabytes_needed} GB are needed. {advice}")
