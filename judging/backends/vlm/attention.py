"""Causal attention of a prompt's last tokens over all of its tokens, in memory that grows only with its length."""

import torch
from torch.nn import functional
from torch.nn.attention.bias import CausalBias, CausalVariant

#: A CPU needs a real mask, with a value for each query and key. So it takes this many queries at a time.
CPU_QUERIES = 1024


class LowerRightMask(CausalBias):
    """Torch's `causal_lower_right`, without its storage.

    That mask only carries two lengths to the GPU's fused kernels. But torch passes its arguments on as a tensor's
    shape, and so reserves 8 bytes of host memory for each query and key: about 30 GB for two long videos.
    """

    def __new__(cls, queries: int, keys: int) -> "LowerRightMask":
        return super().__new__(cls)

    def __init__(self, queries: int, keys: int) -> None:
        super().__init__(CausalVariant.LOWER_RIGHT, queries, keys)


def attend(queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float) -> torch.Tensor:
    """Compute causal attention, where the queries are those of the last tokens and the keys are those of all.

    Every tensor is (heads, tokens, width), and so is the result. Several query heads may share one head of keys.
    """
    if queries.is_cuda:
        return attend_fused(queries, keys, values, scale, grouped=_has_flash_attention(queries))

    earlier_tokens = keys.shape[1] - queries.shape[1]
    results = []
    for start in range(0, queries.shape[1], CPU_QUERIES):
        chunk = queries[:, start : start + CPU_QUERIES]
        visible = earlier_tokens + start + chunk.shape[1]
        mask = torch.ones(chunk.shape[1], visible, dtype=torch.bool).tril(earlier_tokens + start)
        attended = functional.scaled_dot_product_attention(
            chunk[None],
            keys[None, :, :visible],
            values[None, :, :visible],
            attn_mask=mask,
            scale=scale,
            enable_gqa=True,
        )
        results.append(attended[0])
    return torch.cat(results, dim=1)


def attend_fused(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float, *, grouped: bool
) -> torch.Tensor:
    """Do the work of `attend` in one fused kernel.

    Only flash attention lets several heads share their keys, which `grouped` asks for. Any other kernel needs a copy
    of the keys for each head.
    """
    if not grouped:
        copies = len(queries) // len(keys)
        keys = keys.repeat_interleave(copies, dim=0)
        values = values.repeat_interleave(copies, dim=0)
    mask = LowerRightMask(queries.shape[1], keys.shape[1])
    return functional.scaled_dot_product_attention(
        queries[None], keys[None], values[None], attn_mask=mask, scale=scale, enable_gqa=grouped
    )[0]


def _has_flash_attention(queries: torch.Tensor) -> bool:
    """Flash attention needs 16-bit numbers, and an Ampere or later card."""
    return queries.element_size() == 2 and torch.cuda.get_device_capability(queries.device) >= (8, 0)
