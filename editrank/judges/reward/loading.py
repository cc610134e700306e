"""Builds EditReward's backbone and heads from a published checkpoint."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from editrank.judges.base import JudgeUnavailableError
from editrank.judges.reward import CHECKPOINT_FILES
from editrank.judges.vlm.devices import Device

REWARD_TOKEN = "<|Reward|>"
_EMBEDDINGS = "language_model.embed_tokens.weight"
_HEAD_COUNT = 2


def load_processor(base: Path) -> Any:
    """Load the base model's processor, with the token that training added."""
    processor = transformers.AutoProcessor.from_pretrained(base)
    processor.tokenizer.add_tokens([REWARD_TOKEN], special_tokens=True)
    return processor


def load_reward_model(
    base: Path, checkpoint: Path, vocabulary_size: int, device: Device
) -> tuple[Any, list[nn.Module]]:
    """Return the backbone and the heads. Every tensor must be there and fit, or the judge is not the published one."""
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()

    tensors = _read_checkpoint(checkpoint)
    backbone = _backbone(base, _under("model.", tensors), vocabulary_size, device)

    heads = []
    for number in range(_HEAD_COUNT):
        head = _head(backbone.config.text_config.hidden_size, _under(f"rm_heads.head_{number}.", tensors))
        heads.append(head.to(device.name))
    return backbone, heads


def _read_checkpoint(folder: Path) -> dict[str, Any]:
    paths = [folder / name for name in CHECKPOINT_FILES if (folder / name).exists()]
    if not paths:
        raise JudgeUnavailableError(f"{folder} holds neither {' nor '.join(CHECKPOINT_FILES)}.")

    path = paths[0]
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        # `weights_only` refuses a file that would run code.
        content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (RuntimeError, pickle.UnpicklingError, SafetensorError) as error:
        raise JudgeUnavailableError(f"{path} is damaged, or holds more than plain tensors.") from error
    return dict(content.get("model", content))


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _backbone(base: Path, tensors: dict[str, Tensor], vocabulary_size: int, device: Device) -> Any:
    # Training cut the table of embeddings to the tokenizer's size, so the two agree only for the right base model.
    if _EMBEDDINGS not in tensors or len(tensors[_EMBEDDINGS]) != vocabulary_size:
        raise JudgeUnavailableError("The checkpoint is not EditReward's, or was trained from another base model.")

    config = transformers.AutoConfig.from_pretrained(base)
    config.text_config.vocab_size = vocabulary_size
    backbone, report = transformers.Qwen2_5_VLModel.from_pretrained(
        None, config=config, state_dict=tensors, dtype=device.dtype, output_loading_info=True
    )
    misfits = sorted([*report["missing_keys"], *report["unexpected_keys"]])
    if misfits:
        raise JudgeUnavailableError(
            f"The checkpoint and its base differ in {len(misfits)} tensors, such as {misfits[0]}."
        )

    # The authors cast their whole model to bfloat16, which also rounds the frequencies of its rotary positions.
    # It was trained with those, and a thousand tokens in they are far from the exact ones.
    for name, buffer in backbone.named_buffers():
        if name.endswith("inv_freq"):
            buffer.copy_(buffer.bfloat16())

    return backbone.to(device.name).eval()


def _head(hidden_size: int, tensors: Mapping[str, Tensor]) -> nn.Module:
    """A head computes in float32, and gives a reward's mean and the logarithm of its standard deviation."""
    head = nn.Sequential(
        nn.Linear(hidden_size, 1024),
        nn.ReLU(),
        nn.Identity(),  # Training had dropout here, and the tensors are named by their layer's place.
        nn.Linear(1024, 16),
        nn.ReLU(),
        nn.Linear(16, 2),
    ).float()
    try:
        head.load_state_dict(tensors)
    except RuntimeError as error:
        raise JudgeUnavailableError("The checkpoint lacks EditReward's two heads.") from error
    return head
