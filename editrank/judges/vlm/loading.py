"""Loads folders of weights into a model that is ready to judge."""

from pathlib import Path
from typing import Any

import transformers
from safetensors import safe_open

from editrank.judges.base import JudgeUnavailableError
from editrank.judges.precision import exact_arithmetic
from editrank.judges.vlm import quantising
from editrank.judges.vlm.adapted_linear import use_adapted_linears
from editrank.judges.vlm.devices import Device, choose_device


@exact_arithmetic()  # merging an adapter multiplies its matrices
def load_model(
    base: Path, adapter: Path | None, device: Device | None = None, *, merge: bool = True, quantisation: str = ""
) -> tuple[Any, Any]:
    """Return the model with its adapter, and its processor.

    Merging adds the adapter's update to the weights. In 16 bits that rounds much of a small update away, whatever
    precision the sum is made in. With `merge=False` the adapter keeps layers of its own, as it does in vLLM.
    """
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()

    device = device or choose_device()
    quantised_loading = quantising.loading_arguments(quantisation, device)
    model, report = transformers.AutoModelForImageTextToText.from_pretrained(
        base, dtype=device.dtype, use_safetensors=True, output_loading_info=True, **quantised_loading
    )
    missing = sorted(report["missing_keys"])
    if missing:  # transformers would fill them with random numbers
        raise JudgeUnavailableError(f"The base model lacks {len(missing)} of its tensors, such as {missing[0]}.")

    if not quantised_loading:
        model.to(device.name)  # `device_map` needs accelerate, which a bare GPU machine may lack
    if adapter is not None:
        # Merged into quantised weights, most of an adapter's update would be rounded away.
        model = _with_adapter(model, adapter, merge=merge and not quantisation)
    if quantisation == "int8":
        quantising.to_int8(model)
    if adapter is not None and not quantisation:
        use_adapted_linears(model)
    return model.eval(), transformers.AutoProcessor.from_pretrained(base)


def _with_adapter(model: Any, adapter: Path, *, merge: bool) -> Any:
    """Apply a LoRA adapter to the model.

    Each of its tensors must find its module, those of the vision tower too, or the judge is not the published one.
    """
    from peft import PeftModel

    with safe_open(adapter / "adapter_model.safetensors", "pt") as tensors:
        names = tensors.keys()
        # An untrained adapter has random A matrices, and only its other tensors are zero.
        if not any(tensors.get_tensor(name).any() for name in names if "lora_A" not in name):
            raise JudgeUnavailableError(f"The adapter {adapter.name} is all zeros, and would change nothing.")

    try:
        # An adapter that stays apart computes in the model's own precision, since float32 is slow on a GPU.
        # Without `torch_device`, PEFT would read the adapter onto the first GPU.
        adapted = PeftModel.from_pretrained(
            model, adapter, strict_adapter_check="error", autocast_adapter_dtype=merge, torch_device=str(model.device)
        )
        return adapted.merge_and_unload(safe_merge=True) if merge else adapted.get_base_model()
    except (RuntimeError, ValueError) as error:
        raise JudgeUnavailableError(
            f"The adapter {adapter.name} does not fit its base model: {str(error)[:400]}"
        ) from error
