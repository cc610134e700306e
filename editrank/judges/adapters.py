"""Finds and reads LoRA adapters in the folders that ms-swift leaves behind, as UniEditBench's are published."""

import json
import re
from pathlib import Path
from typing import Any

from editrank.judges.base import JudgeUnavailableError

ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
#: The arguments of the training, and the trainer's state at a checkpoint. Either file may be absent.
TRAINING_ARGUMENTS = "args.json"
TRAINER_STATE = "trainer_state.json"


def find_adapter(root: Path, name: str) -> Path:
    """Return the adapter's folder. `root` is the adapter itself, or holds it at any depth under a folder `name`."""
    all_adapters = [path.parent for path in sorted(root.rglob(ADAPTER_FILES[0]))]

    # A folder called "sft_..." is one of UniEditBench's several adapters, so its name must be the right one.
    if all_adapters == [root] and not root.name.startswith("sft_"):
        return root

    # An adapter that is itself called `name` is preferred to those further down.
    under_name = [folder for folder in all_adapters if name in folder.parts[len(root.parts) - 1 :]]
    candidates = [folder for folder in under_name if folder.name == name] or under_name
    if len(candidates) == 1:
        return candidates[0]

    share_a_parent = len({folder.parent for folder in candidates}) == 1
    if share_a_parent and all(_checkpoint_step(folder) for folder in candidates):
        return _final_checkpoint(candidates)

    examples = (candidates or all_adapters)[:6]
    listing = ", ".join(str(folder.relative_to(root)) for folder in examples) or "no adapter at all"
    raise JudgeUnavailableError(
        f"{root} must hold one adapter in a folder {name}, and holds {len(candidates)}. Found: {listing}."
    )


def _checkpoint_step(folder: Path) -> int:
    """Return the training step in a checkpoint's name, or 0 for a folder that is no checkpoint."""
    match = re.fullmatch(r"checkpoint-(\d+)", folder.name)
    return int(match[1]) if match else 0


def _final_checkpoint(checkpoints: list[Path]) -> Path:
    """Return the checkpoint that the trainer recorded as its best, or else the last."""
    last = max(checkpoints, key=_checkpoint_step)
    trainer_state = _read_object(last / TRAINER_STATE)
    best_name = Path(str(trainer_state.get("best_model_checkpoint"))).name
    return next((folder for folder in checkpoints if folder.name == best_name), last)


def system_message(adapter: Path) -> str:
    """Return the system message that the adapter was trained with, or "".

    ms-swift's server adds it to every request that has none, so we do too.
    """
    arguments = _read_object(adapter / TRAINING_ARGUMENTS)
    if arguments.get("response_prefix"):
        raise JudgeUnavailableError(
            f"{adapter / TRAINING_ARGUMENTS} sets a response_prefix, which cannot be used here. "
            "Serve the adapter with ms-swift, and judge through an endpoint."
        )
    return str(arguments.get("system") or "")


def _read_object(path: Path) -> dict[str, Any]:
    """Read a JSON object. A missing file counts as an empty one."""
    if not path.exists():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise JudgeUnavailableError(f"{path} is no JSON object that can be read.") from error
