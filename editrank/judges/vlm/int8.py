"""Linear layers in 8-bit integers, which is about twice as fast on a CPU.

Torch's stock dynamic quantisation gives a whole tensor one scale, and a vision transformer's few huge activations then
flatten all the others. Here every token has its own range, so a picture's result does not depend on its batch either.
"""

from collections.abc import Collection

import torch
from torch import nn

#: Weights keep 7 bits, since x86 without VNNI adds pairs of products in 16 bits and would overflow with 8.
_WEIGHT_STEPS = 63


class Int8Linear(nn.Module):
    """Stands in for an `nn.Linear`.

    Each input row is written as `low + step * integers`. The layer's result is then `step` times the product of the
    integers with the weights, plus `low` times the weights' sums, plus the bias.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()

        # Each output channel has its own scale.
        self.scales = weight.abs().amax(dim=1).clamp(min=1e-12) / _WEIGHT_STEPS
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        integers = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(integers, None)

        # The weights' sums and the bias, as (2, outputs): the two parts that the integer product leaves out.
        bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()
        self.rest = torch.stack([integers.sum(dim=1) * self.scales, bias])

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        rows = values.reshape(-1, values.shape[-1])
        low = rows.amin(dim=1, keepdim=True)
        step = (rows.amax(dim=1, keepdim=True) - low).clamp_(min=1e-12) / 255

        # This is (rows - low) / step, rounded to the nearest integer, in one pass over the rows.
        shifted = torch.addcmul(0.5 - low / step, rows, 1 / step)
        integers = shifted.to(torch.int16).to(torch.uint8)  # two casts are three times as quick as the direct one
        product: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            integers, 1.0, 0, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )

        product.mul_(step)
        product.addmm_(torch.cat([low, torch.ones_like(low)], dim=1), self.rest)
        return product.view(*values.shape[:-1], -1)


def quantise(module: nn.Module, spare: Collection[nn.Module] = ()) -> None:
    """Replace the module's linear layers in place, except for those in `spare`. This needs an x86 processor."""
    for name, child in module.named_children():
        if type(child) is not nn.Linear:
            quantise(child, spare)
        elif child not in spare:
            setattr(module, name, Int8Linear(child))


def use_quick_gelu(module: nn.Module) -> None:
    """Replace GELU's tanh form with the exact one, in place. That is four times as quick on a CPU, and within 0.001."""
    for name, child in module.named_children():
        if type(child).__name__.endswith("GELUTanh"):  # Releases of transformers differ in how the name starts.
            setattr(module, name, nn.GELU())
        else:
            use_quick_gelu(child)
