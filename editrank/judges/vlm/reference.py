"""Runs one whole prompt at a time, in the library's own way. The fast paths are checked against this."""

from collections.abc import Sequence

import torch

from editrank.judges.base import Request
from editrank.judges.vlm.engine import Engine


@torch.no_grad()
def generate(engine: Engine, request: Request, text: str, most: int, **options: int) -> list[int]:
    """Return the tokens of the greedy reply to the request's pictures and `text`. There are at most `most`."""
    model = engine.model
    encoder = engine.encoder

    before, after = encoder.frame(request)
    prompt = before + encoder.plain(text) + after
    inputs = encoder.encode(request, prompt).to(model.device, model.dtype)

    tokens = model.generate(
        **inputs,
        do_sample=False,
        repetition_penalty=1.0,
        max_new_tokens=most,
        pad_token_id=encoder.tokenizer.pad_token_id,
        **options,
    )
    prompt_length = inputs["input_ids"].shape[1]
    return list(tokens[0, prompt_length:].tolist())


@torch.no_grad()
def forward(engine: Engine, request: Request, text: str, more: Sequence[int], last: int) -> torch.Tensor:
    """Run the request's pictures, then `text`, then the tokens `more`.

    Returns the logits after each of the `last` final tokens, as (last, vocabulary).
    """
    model = engine.model
    before, _ = engine.encoder.frame(request)
    inputs = engine.encoder.encode(request, before + text)

    added = torch.tensor([more], dtype=torch.long)
    additions = {
        "input_ids": added,
        "attention_mask": torch.ones_like(added),
        "mm_token_type_ids": torch.zeros_like(added),  # zero marks text
    }
    for name, values in additions.items():
        if name in inputs:
            inputs[name] = torch.cat([inputs[name], values], dim=1)

    inputs = inputs.to(model.device, model.dtype)
    logits: torch.Tensor = model(**inputs, logits_to_keep=last).logits
    return logits[0].float()
