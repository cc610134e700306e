"""Running a vision-language model with fewer bits, for speed on a CPU or for a smaller GPU."""

import importlib.util
import platform
from typing import Any

import torch
import transformers

from editrank.judges.base import JudgeUnavailableError
from editrank.judges.vlm.devices import Device
from editrank.judges.vlm.int8 import quantise, use_quick_gelu


def check_possible(quantisation: str, device: Device) -> None:
    """Refuse a quantisation that this machine cannot give, since the fingerprint would then name the wrong numbers."""
    if quantisation == "int8":
        is_x86 = platform.machine().lower() in ("x86_64", "amd64")
        if not is_x86 or device != Device("cpu", torch.float32):
            raise JudgeUnavailableError(
                "EDITRANK_QUANTISATION=int8 is for an x86 CPU in float32. Leave EDITRANK_DTYPE out, and beside a GPU "
                "set EDITRANK_DEVICE=cpu. To use the GPU, choose bnb-8bit or bnb-4bit."
            )
    elif quantisation and not importlib.util.find_spec("bitsandbytes"):
        raise JudgeUnavailableError(f"{quantisation} needs bitsandbytes. Install it with: pip install bitsandbytes")


def loading_arguments(quantisation: str, device: Device) -> dict[str, Any]:
    """The arguments with which transformers quantises the language model's layers while it loads them."""
    if not quantisation.startswith("bnb"):
        return {}

    config = transformers.BitsAndBytesConfig(
        load_in_8bit=quantisation == "bnb-8bit",
        load_in_4bit=quantisation == "bnb-4bit",
        bnb_4bit_quant_type="nf4",
        bnb_4bit_compute_dtype=device.dtype,
        # The vision tower is small, and the scores are read straight from the last layer.
        llm_int8_skip_modules=["model.visual", "model.vision_model", "model.connector", "lm_head"],
        # Setting large values apart would make a score depend on the rest of its batch.
        llm_int8_threshold=0.0,
    )
    return {"quantization_config": config, "device_map": device.name}


def to_int8(model: Any) -> None:
    """Replace the linear layers of the vision tower's blocks with 8-bit ones, in place. An adapter's are left.

    The language model stays in float32. In 8 bits it added four to five times as much noise to the scores.
    """
    inner = model.model
    blocks = inner.visual.blocks if hasattr(inner, "visual") else inner.vision_model.encoder
    adapter_layers = [module for name, module in blocks.named_modules() if "lora_" in name]
    quantise(blocks, spare=adapter_layers)
    use_quick_gelu(blocks)
