"""Qwen3-VL's vision tower, run without waiting for the GPU.

It calls the model's own layers. The library's forward pass reads sizes back from the GPU in every block, so the card
stands idle while Python catches up.
"""

from typing import Any

import torch
from torch.nn import functional
from transformers.vision_utils import get_vision_interpolation_indices_and_weights, get_vision_position_ids

from editrank.judges.vlm.attention import rotated
from editrank.judges.vlm.devices import send


def see(tower: Any, pixels: torch.Tensor, grid: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return one picture's or video's features as (tokens, width), and its "deepstack" as (layers, tokens, width).

    `grid` is on the CPU. Its one row counts the frames, and the patches down and across.
    """
    frames = int(grid[0, 0])
    hidden = tower.patch_embed(pixels) + _learned_positions(tower, grid, pixels)

    positions = get_vision_position_ids(grid, tower.spatial_merge_size)
    cos, sin = tower.rotary_emb(hidden, send(positions, pixels.device))

    deepstack = []
    for depth, block in enumerate(tower.blocks):
        hidden = hidden + _attend(block.attn, block.norm1(hidden), cos[:, None], sin[:, None], frames)
        hidden = hidden + block.mlp(block.norm2(hidden))

        if depth in tower.deepstack_visual_indexes:
            merger = tower.deepstack_merger_list[tower.deepstack_visual_indexes.index(depth)]
            deepstack.append(merger(hidden))
    return tower.merger(hidden), torch.stack(deepstack)


def _learned_positions(tower: Any, grid: torch.Tensor, pixels: torch.Tensor) -> torch.Tensor:
    """Stretch the tower's square table of positions over the patches."""
    indices, weights = get_vision_interpolation_indices_and_weights(
        grid,
        num_grid_per_side=tower.num_grid_per_side,
        mode=tower.interpolation_mode,
        align_corners=tower.interpolation_align_corners,
        spatial_merge_size=tower.spatial_merge_size,
    )
    neighbours: torch.Tensor = tower.pos_embed(send(indices, pixels.device))
    weighted = neighbours * send(weights, pixels.device)[:, :, None]
    return weighted.sum(dim=1).to(pixels.dtype)


def _attend(attention: Any, hidden: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, frames: int) -> torch.Tensor:
    """Let each patch attend to all patches of its frame."""
    heads = attention.num_heads
    projected = attention.qkv(hidden).view(len(hidden), 3 * heads, -1)
    queries, keys = rotated(projected[:, : 2 * heads], cos, sin).to(hidden.dtype).chunk(2, dim=1)
    values = projected[:, 2 * heads :]

    # Each becomes (frames, heads, patches, head width).
    by_frame = [part.unflatten(0, (frames, -1)).transpose(1, 2) for part in (queries, keys, values)]
    attended = functional.scaled_dot_product_attention(by_frame[0], by_frame[1], by_frame[2], scale=attention.scaling)
    result: torch.Tensor = attention.proj(attended.transpose(1, 2).reshape(hidden.shape))
    return result
