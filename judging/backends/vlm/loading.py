"""From folders of weights to a model that is ready to judge."""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import safe_open

from judging.backends.base import JudgeUnavailableError


def load_model(base: Path, adapter: Path | None) -> tuple[Any, Any]:
    """The model, with its adapter merged, and its processor. bf16 on a CUDA GPU and fp32 otherwise."""
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    cuda = torch.cuda.is_available()
    model, report = transformers.AutoModelForImageTextToText.from_pretrained(
        base,
        dtype=torch.bfloat16 if cuda else torch.float32,
        use_safetensors=True,
        output_loading_info=True,
    )
    if lacking := sorted(report["missing_keys"]):  # transformers would fill them with random numbers
        raise JudgeUnavailableError(f"The base model lacks {len(lacking)} of its tensors, such as {lacking[0]}.")
    model.to("cuda" if cuda else "cpu")  # `device_map` needs accelerate, which a bare GPU machine may lack
    if adapter is not None:
        model = _merge(model, adapter)
    return model.eval(), transformers.AutoProcessor.from_pretrained(base)


def _merge(model: Any, adapter: Path) -> Any:
    """Every tensor must find its module, those of the vision tower too, or the judge is not the published one."""
    from peft import PeftModel

    with safe_open(adapter / "adapter_model.safetensors", "pt") as tensors:
        names = tensors.keys()
        if not any(tensors.get_tensor(name).any() for name in names if "lora_A" not in name):
            raise JudgeUnavailableError(f"The adapter {adapter.name} is all zeros, and would change nothing.")
    try:
        adapted = PeftModel.from_pretrained(model, adapter, strict_adapter_check="error")
        return adapted.merge_and_unload(safe_merge=True)
    except (RuntimeError, ValueError) as error:
        raise JudgeUnavailableError(
            f"The adapter {adapter.name} does not fit its base model: {str(error)[:400]}"
        ) from error
