"""The odds of each step of a scale, from next-token logits. "10" may be spelled as "1" and then "0"."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from benchmarks.protocols.base import Scale
from judging.backends.base import JudgeUnavailableError


@dataclass(frozen=True)
class ScaleTokens:
    #: Each step's one or two tokens.
    spellings: list[list[int]]
    digits: list[int]

    @classmethod
    def of(cls, scale: Scale, lead: str, tokens: Callable[[str], list[int]]) -> "ScaleTokens":
        start = tokens(lead)
        spelled = {value: tokens(f"{lead}{value}") for value in {*range(10), *range(scale.low, scale.high + 1)}}
        rest = {value: found[len(start) :] for value, found in spelled.items()}
        steps = cls(
            [rest[value] for value in range(scale.low, scale.high + 1)], [rest[n][0] for n in range(10) if rest[n]]
        )
        apart = all(found[: len(start)] == start and 1 <= len(rest[value]) <= 2 for value, found in spelled.items())
        if not apart or len(steps.stem) > 1:
            raise JudgeUnavailableError(f"This model's tokenizer does not spell the scores {scale} one by one.")
        return steps

    @property
    def stem(self) -> list[int]:
        """The token to feed after the lead, to see what would follow it. Empty where every step is one token."""
        return sorted({spelling[0] for spelling in self.spellings if len(spelling) > 1})

    def logits(self, vocabulary: torch.Tensor) -> torch.Tensor:
        """From (..., 1 + len(stem), vocabulary) to (..., steps). A "1" counts as 1 only as far as no digit follows."""
        first = vocabulary[..., 0, :].float()
        if not self.stem:
            return first[..., [spelling[0] for spelling in self.spellings]]
        following = vocabulary[..., 1, :].float().log_softmax(dim=-1)
        ends = following.index_fill(-1, following.new_tensor(self.digits, dtype=torch.long), -torch.inf).logsumexp(-1)
        return torch.stack(
            [
                first[..., token] + (following[..., more[0]] if more else ends if [token] == self.stem else 0)
                for token, *more in self.spellings
            ],
            dim=-1,
        )
