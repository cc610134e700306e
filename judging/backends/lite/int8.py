"""Linear layers in 8-bit integers, which is about twice as fast on a CPU.

Torch's stock dynamic quantisation gives a whole tensor one scale, and a vision transformer's few huge activations then
flatten all the others. Here every token has its own range, so a picture's result does not depend on its batch either.
"""

import platform
from collections.abc import Collection

import torch
from torch import nn

#: Weights keep 7 bits, since x86 without VNNI adds pairs of products in 16 bits and would overflow with 8.
_WEIGHT_STEPS = 63


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self.scales = weight.abs().amax(dim=1).clamp(min=1e-12) / _WEIGHT_STEPS
        whole = (weight / self.scales[:, None]).round().to(torch.int8)
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        self.packed = torch.ops.onednn.qlinear_prepack(whole, None)
        # What a row of ones gives, and the bias: the two parts that the integer product leaves out.
        self.rest = torch.stack([whole.sum(dim=1) * self.scales, linear.bias.detach()])

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        rows = values.reshape(-1, values.shape[-1])
        low = rows.amin(dim=1, keepdim=True)
        step = (rows.amax(dim=1, keepdim=True) - low).clamp_(min=1e-12) / 255
        whole = torch.addcmul(0.5 - low / step, rows, 1 / step).to(torch.uint8)
        product: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 0, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        product.mul_(step).addmm_(torch.cat([low, torch.ones_like(low)], dim=1), self.rest)
        return product.view(*values.shape[:-1], -1)


def quantise(module: nn.Module, spare: Collection[nn.Module] = ()) -> None:
    """In place, but for the `spare` layers. Processors without oneDNN's x86 kernels stay in floating point."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return
    for name, child in module.named_children():
        if type(child) is not nn.Linear:
            quantise(child, spare)
        elif child not in spare:
            setattr(module, name, Int8Linear(child))
