"""Adapters in the folders that ms-swift leaves behind, which is how UniEditBench's were trained."""

import json
import re
from pathlib import Path
from typing import Any

from judging.backends.base import JudgeUnavailableError

ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
#: The arguments of the training, and the trainer's state at a checkpoint. An adapter needs neither.
TRAINING_ARGUMENTS, TRAINER_STATE = "args.json", "trainer_state.json"


def find_adapter(root: Path, name: str) -> Path:
    """`root` is the adapter itself, or holds it at any depth under a folder called `name`."""
    everywhere = [path.parent for path in sorted(root.rglob(ADAPTER_FILES[0]))]
    if everywhere == [root] and not root.name.startswith("sft_"):
        return root

    found = [folder for folder in everywhere if name in folder.parts[len(root.parts) - 1 :]]
    found = [folder for folder in found if folder.name == name] or found
    if len(found) == 1:
        return found[0]
    if len({folder.parent for folder in found}) == 1 and all(_step(folder) for folder in found):
        return _final_checkpoint(found)

    listing = ", ".join(str(folder.relative_to(root)) for folder in (found or everywhere)[:6]) or "no adapter at all"
    raise JudgeUnavailableError(
        f"{root} must hold one adapter in a folder {name}, and holds {len(found)}. Found: {listing}."
    )


def _step(folder: Path) -> int:
    """Zero for a folder that is no checkpoint."""
    found = re.fullmatch(r"checkpoint-(\d+)", folder.name)
    return int(found[1]) if found else 0


def _final_checkpoint(checkpoints: list[Path]) -> Path:
    """The one that the trainer recorded as its best, or else the last."""
    last = max(checkpoints, key=_step)
    best = Path(str(_read_object(last / TRAINER_STATE).get("best_model_checkpoint"))).name
    return next((folder for folder in checkpoints if folder.name == best), last)


def system_message(adapter: Path) -> str:
    """The one that the adapter was trained with. ms-swift's server adds it to every request that has none."""
    arguments = _read_object(adapter / TRAINING_ARGUMENTS)
    if arguments.get("response_prefix"):
        raise JudgeUnavailableError(
            f"{adapter / TRAINING_ARGUMENTS} sets a response_prefix, which cannot be used here. "
            "Serve the adapter with ms-swift, and judge through an endpoint."
        )
    return str(arguments.get("system") or "")


def _read_object(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise JudgeUnavailableError(f"{path} is no JSON object that can be read.") from error
