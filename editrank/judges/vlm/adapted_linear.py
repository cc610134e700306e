"""A linear layer with a LoRA adapter that is not merged, for judging.

PEFT computes the two results apart, scales one and adds them, which moves each output through memory five more times.
Here the base layer's product is added straight onto the adapter's.
"""

from typing import Any

import torch
from torch import nn
from torch.nn import functional


class AdaptedLinear(nn.Module):
    """Stands in for one of PEFT's LoRA layers, and shares its weights."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        [name] = layer.active_adapters
        self.out_features = layer.out_features
        self.weight = layer.base_layer.weight
        self.bias = layer.base_layer.bias
        self.down = layer.lora_A[name].weight
        self.up = layer.lora_B[name].weight
        self.scaling = layer.scaling[name]

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        rows = values.flatten(0, -2)
        narrow = functional.linear(rows, self.down)
        if self.scaling != 1:
            narrow *= self.scaling

        result = functional.linear(narrow, self.up, self.bias)
        result.addmm_(rows, self.weight.T)
        return result.view(*values.shape[:-1], -1)


def use_adapted_linears(module: nn.Module) -> None:
    """Replace the module's plain LoRA layers in place. PEFT keeps all others, such as DoRA's."""
    for name, child in module.named_children():
        if _is_plain_lora(child):
            setattr(module, name, AdaptedLinear(child))
        else:
            use_adapted_linears(child)


def _is_plain_lora(layer: Any) -> bool:
    from peft.tuners import lora

    return type(layer) is lora.Linear and not layer.lora_variant and not any(layer.lora_bias.values())
