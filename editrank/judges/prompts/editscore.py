"""Asks and reads as EditScore's own code does (arXiv 2509.23909), under GEdit-Bench's protocol.

EditScore answers VIEScore's two questions on a scale of 0 to 25, after a short reasoning.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from editrank.judges.base import Failed, Outcome, Request, Scored
from editrank.judges.prompts.script import PinnedFile, fill
from editrank.protocols.base import Protocol

FILE = PinnedFile(
    "https://raw.githubusercontent.com/VectorSpaceLab/EditScore/6e0f1b9a73b40f227d82d9cb32bd9cfb7189739b/"
    "editscore/vie_prompts.py",
    "EDITRANK_EDITSCORE_PROMPT",
    {
        "_context_no_delimit_reasoning_first": "125d6dcfcbd416925db3b7fac93a35c86deb99e656f89af5ed7cc3aed3cfd5f0",
        "_prompts_0shot_two_image_edit_rule": "369c6b21479e6a853ffe85b11186c9d5ee3ef7388b8c9b5866a434bf113d0f8f",
        "_prompts_0shot_tie_rule_SC": "5b9aa479977bc3175329e9ee14d75b55773080e87e3e2181721985be30db6cc6",
        "_prompts_0shot_rule_PQ": "cd929b5619a3ad9311e3054b80afca75f8ee407be89345c324be0b0ca8b5c96b",
    },
)
#: The top of the scale that the model answers on.
SCORE_RANGE = 25
MAX_NEW_TOKENS = 512

_NUMBER = r"\s*(\d{1,9}(?:\.\d+)?)\s*"
_SCORES = re.compile(rf'"score"\s*:\s*\[{_NUMBER},{_NUMBER}\]')


@dataclass(frozen=True)
class EditScorePrompt:
    """EditScore's prompts. The scores come last in a reply, so the whole reply is generated."""

    #: The authors' vie_prompts.py on this machine. None downloads it.
    path: Path | None
    #: The folder in which the checked texts are kept.
    cache: Path

    def describe(self, protocol: Protocol) -> dict[str, object]:
        """Return the prompt's part of the fingerprint. This downloads nothing."""
        return {
            "prompt": {"sha256": dict(FILE.constants), "score_range": SCORE_RANGE},
            "readout": "generate",
            "max_new_tokens": MAX_NEW_TOKENS,
        }

    def writer(self) -> Callable[[Request], str]:
        """Fetch the texts if need be, and return the function that writes a request's prompt."""
        context, edit_rule, semantics_rule, quality_rule = FILE.texts(self.path, self.cache).values()
        templates = {
            "sc": "\n".join([context, edit_rule, semantics_rule.replace("10", str(SCORE_RANGE))]),
            "pq": "\n".join([context, quality_rule.replace("10", str(SCORE_RANGE))]),
        }
        return lambda request: fill(templates[request.question.key], {"<instruction>": request.instruction})


def read(reply: str, request: Request) -> Outcome:
    """Read the reply's two scores, and bring them to the protocol's scale.

    The reasoning often holds quotation marks that make the reply invalid JSON, so only its last list is looked for.
    """
    score_lists = _SCORES.findall(reply)
    if not score_lists:
        return Failed("The judge's reply has no list of two scores.", final=True)

    top = request.protocol.scale.high
    scores = [float(number) * top / SCORE_RANGE for number in score_lists[-1]]
    return Scored(dict(zip(request.question.keys, scores, strict=True)), reply)
