"""Turns next-token logits into a logit for each step of a scale. A tokenizer may spell "10" as "1" and then "0"."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from editrank.judges.base import JudgeUnavailableError
from editrank.protocols.base import Scale


@dataclass(frozen=True)
class ScaleTokens:
    """How one tokenizer spells the steps of one scale."""

    #: Each step's one or two tokens.
    spellings: list[list[int]]
    #: The tokens of 0 to 9.
    digits: list[int]

    @classmethod
    def of(cls, scale: Scale, lead: str, tokens: Callable[[str], list[int]]) -> "ScaleTokens":
        """Find the spellings as they are after the text `lead`. `tokens` is the tokenizer.

        A tokenizer is refused if it joins a number to the lead, or if one more token would not tell the steps apart.
        """
        lead_tokens = tokens(lead)
        steps = range(scale.low, scale.high + 1)
        refusal = f"This model's tokenizer does not spell the scores {scale} one by one."

        spellings = {}
        for number in {*range(10), *steps}:
            with_lead = tokens(f"{lead}{number}")
            spelling = with_lead[len(lead_tokens) :]
            if with_lead[: len(lead_tokens)] != lead_tokens or len(spelling) not in (1, 2):
                raise JudgeUnavailableError(refusal)
            spellings[number] = spelling

        scale_tokens = cls([spellings[step] for step in steps], [spellings[digit][0] for digit in range(10)])
        if len(scale_tokens.stem) > 1:
            raise JudgeUnavailableError(refusal)
        return scale_tokens

    @property
    def stem(self) -> list[int]:
        """The first token of the steps that have two, such as the "1" of "10". Empty if every step is one token.

        It is fed to the model after the lead, to see what would follow it.
        """
        return sorted({spelling[0] for spelling in self.spellings if len(spelling) > 1})

    def logits(self, vocabulary: torch.Tensor) -> torch.Tensor:
        """Turn (..., 1 + len(stem), vocabulary) logits into (..., steps)."""
        after_lead = vocabulary[..., 0, :].float()
        if not self.stem:
            return after_lead[..., [spelling[0] for spelling in self.spellings]]

        logprobs_after_stem = vocabulary[..., 1, :].float().log_softmax(dim=-1)
        digits = logprobs_after_stem.new_tensor(self.digits, dtype=torch.long)
        no_digit_follows = logprobs_after_stem.index_fill(-1, digits, -torch.inf).logsumexp(-1)

        step_logits = []
        for spelling in self.spellings:
            logit = after_lead[..., spelling[0]]
            if len(spelling) == 2:
                logit = logit + logprobs_after_stem[..., spelling[1]]
            elif spelling == self.stem:  # a "1" counts as 1 only as far as no digit follows it
                logit = logit + no_digit_follows
            step_logits.append(logit)
        return torch.stack(step_logits, dim=-1)
