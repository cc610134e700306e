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
    """All are (heads, tokens, width), and so is the result. The queries are those of the last tokens."""
    if queries.is_cuda:
        return attend_fused(queries, keys, values, scale, grouped=_has_flash_attention(queries))

    earlier = keys.shape[1] - queries.shape[1]
    pieces = []
    for start in range(0, queries.shape[1], CPU_QUERIES):
        some = queries[:, start : start + CPU_QUERIES]
        seen = earlier + start + some.shape[1]
        mask = torch.ones(some.shape[1], seen, dtype=torch.bool).tril(earlier + start)
        attended = functional.scaled_dot_product_attention(
            some[None], keys[None, :, :seen], values[None, :, :seen], attn_mask=mask, scale=scale, enable_gqa=True
        )
        pieces.append(attended[0])
    return torch.cat(pieces, dim=1)


def attend_fused(
    queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float, *, grouped: bool
) -> torch.Tensor:
    """Only flash attention lets several heads share their keys. Any other fused kernel needs a copy for each head."""
    if not grouped:
        copies = len(queries) // len(keys)
        keys = keys.repeat_interleave(copies, dim=0)
        values = values.repeat_interleave(copies, dim=0)
    mask = LowerRightMask(queries.shape[1], keys.shape[1])
    return functional.scaled_dot_product_attention(
        queries[None], keys[None], values[None], attn_mask=mask, scale=scale, enable_gqa=grouped
    )[0]


def _has_flash_attention(queries: torch.Tensor) -> bool:
    """It takes 16 bits, on Ampere or a later card."""
    return queries.element_size() == 2 and torch.cuda.get_device_capability(queries.device) >= (8, 0)
