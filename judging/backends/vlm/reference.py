"""The library's own way, one whole prompt at a time. The fast paths are checked against it."""

from collections.abc import Sequence

import torch

from judging.backends.base import Request
from judging.backends.vlm.engine import Engine


@torch.no_grad()
def generate(engine: Engine, request: Request, text: str, most: int, **options: int) -> list[int]:
    """The greedy reply's tokens."""
    (before, after), model = engine.encoder.frame(request), engine.model
    inputs = engine.encoder.encode([request], [before + engine.encoder.plain(text) + after]).to(
        model.device, model.dtype
    )
    padding = engine.encoder.tokenizer.pad_token_id
    tokens = model.generate(
        **inputs, do_sample=False, repetition_penalty=1.0, max_new_tokens=most, pad_token_id=padding, **options
    )
    return list(tokens[0, inputs["input_ids"].shape[1] :].tolist())


@torch.no_grad()
def forward(engine: Engine, request: Request, text: str, more: Sequence[int], last: int) -> torch.Tensor:
    """The logits after the `last` tokens of the pictures, `text`, and the tokens `more`."""
    inputs, added = (
        engine.encoder.encode([request], [engine.encoder.frame(request)[0] + text]),
        torch.tensor([more], dtype=torch.long),
    )
    for name, values in {"input_ids": added, "attention_mask": added * 0 + 1, "mm_token_type_ids": added * 0}.items():
        if name in inputs:
            inputs[name] = torch.cat([inputs[name], values], dim=1)
    logits: torch.Tensor = engine.model(
        **inputs.to(engine.model.device, engine.model.dtype), logits_to_keep=last
    ).logits
    return logits[0].float()
