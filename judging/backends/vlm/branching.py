"""Several short continuations of each prompt, with the prompt and its pictures computed once."""

from collections.abc import Sequence
from typing import Any

import torch


def next_token_logits(model: Any, inputs: Any, branches: Sequence[Sequence[int]], last: int = 1) -> torch.Tensor:
    """The logits after a branch's `last` tokens, for left-padded prompts, as (prompts, branches, last, vocabulary)."""
    mask = inputs["attention_mask"]
    prompts, count, width = len(mask), len(branches), max(map(len, branches))
    positions = _positions(model, inputs)
    cache = model(**inputs, position_ids=positions, use_cache=True, logits_to_keep=1).cache
    cache.batch_repeat_interleave(count)

    # Branches are padded on the right, where no token that we read can see the padding.
    tokens = mask.new_tensor([[*branch, *[branch[-1]] * (width - len(branch))] for branch in branches])
    tokens = tokens.repeat(prompts, 1)
    following = positions[..., -1:].repeat_interleave(count, dim=-2) + 1 + torch.arange(width).to(mask)
    hidden = model.model(
        input_ids=tokens,
        attention_mask=torch.cat([mask.repeat_interleave(count, dim=0), torch.ones_like(tokens)], dim=1),
        position_ids=following,
        cache=cache,
    ).last_hidden_state
    ends = mask.new_tensor([range(len(branch) - last, len(branch)) for branch in branches]).repeat(prompts, 1)
    logits: torch.Tensor = model.lm_head(hidden[torch.arange(len(ends))[:, None], ends])
    return logits.view(prompts, count, last, -1)


def _positions(model: Any, inputs: Any) -> torch.Tensor:
    """Given outright, since padding or a cache would otherwise shift them without an error."""
    positions: torch.Tensor
    if "image_grid_thw" in inputs or "video_grid_thw" in inputs:  # Qwen3-VL places every token on three axes
        positions, _ = model.model.get_rope_index(**inputs)
    else:
        positions = (inputs["attention_mask"].cumsum(dim=1) - 1).clamp(min=0)
    return positions
