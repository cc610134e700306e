"""The command lines that start this machine's judge workers: one for each GPU."""

import sys

from django.conf import settings

from editrank.judges.nvidia import visible_gpus


def judge_workers() -> dict[str, list[str]]:
    """Each worker's command line, by its name in the log. A device that the operator has named gets the only one."""
    command = [sys.executable, "-P", "-m", "editrank", "worker", "judge"]
    gpus = visible_gpus()
    if len(gpus) < 2 or "EDITRANK_DEVICE" in settings.EDITRANK_BACKEND_OPTIONS:
        return {"judge worker": command}

    return {
        f"judge worker {number}": ["env", f"CUDA_VISIBLE_DEVICES={gpu}", *command] for number, gpu in enumerate(gpus)
    }
