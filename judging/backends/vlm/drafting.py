"""Greedy replies in few passes: the text between scores is guessed, and each guess is checked against the model."""

import json
import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import torch

from judging.backends.vlm.engine import Engine
from judging.backends.vlm.tree import Node
from judging.prompts.replies import without_thinking

#: Layouts that are remembered for each set of keys.
LAYOUTS = 6
#: Stands for a number in a layout.
_NUMBER = -1


@dataclass
class Reply:
    keys: tuple[str, ...]
    #: Its prompt, and then its latest tokens that have been computed.
    node: Node
    tokens: list[int] = field(default_factory=list)
    #: By a token's place in the reply, the logits that the ten digits had there.
    digit_logits: dict[int, list[float]] = field(default_factory=dict)
    #: The scores' JSON, once the rest cannot matter; or all that the model wrote.
    text: str | None = None


class Drafter:
    def __init__(self, engine: Engine, most_tokens: int) -> None:
        self._engine, self._most_tokens, tokens = engine, most_tokens, engine.encoder.tokens
        ends = engine.model.generation_config.eos_token_id
        self._ends = set(ends if isinstance(ends, list) else [ends])
        self.digits = [tokens(str(digit))[-1] for digit in range(10)]
        self._layouts: dict[tuple[str, ...], deque[list[int]]] = {}

    def write(self, replies: Sequence[Reply], lead: Sequence[int]) -> None:
        """`lead` is the prompts' last token or more, which no node holds yet."""
        first = True
        while going := [reply for reply in replies if reply.text is None]:
            drafts = [self._draft(reply) for reply in going]
            nodes = [
                Node(self._engine.decoder.embed([*(reply.tokens[-1:] or lead), *draft]), reply.node)
                for reply, draft in zip(going, drafts, strict=True)
            ]
            logits = self._engine.decoder.logits(
                [(node, len(draft) + 1) for node, draft in zip(nodes, drafts, strict=True)]
            )
            choices, digits, at = self.choose(logits, going, drafts), logits[:, self.digits].tolist(), 0
            for reply, node, draft in zip(going, nodes, drafts, strict=True):
                wrong = self._accept(reply, draft, choices[at : at + len(draft) + 1], digits[at:])
                node.keep(len(node.piece) - wrong)
                if not first:
                    node.absorb_parent()
                reply.node, at = node, at + len(draft) + 1
            first = False

    def choose(self, logits: torch.Tensor, replies: Sequence[Reply], drafts: Sequence[Sequence[int]]) -> list[int]:
        return logits.argmax(dim=-1).tolist()

    def _accept(self, reply: Reply, draft: Sequence[int], choices: Sequence[int], digits: Sequence[list[float]]) -> int:
        """Takes the model's own tokens as far as the draft led it rightly. Returns how much of the draft was wrong."""
        for taken, token in enumerate(choices):
            if token in self.digits:
                reply.digit_logits[len(reply.tokens)] = digits[taken]
            reply.tokens.append(token)
            ended = token in self._ends or len(reply.tokens) >= self._most_tokens
            if ended or taken == len(draft) or token != draft[taken]:
                break
        text = self._engine.encoder.text(reply.tokens)
        if scores := scores_so_far(text, reply.keys):
            self._remember(reply)
        reply.text = text if ended else scores
        return len(draft) - taken

    def _draft(self, reply: Reply) -> list[int]:
        """What came next, up to the following number, in the latest layout that began as this reply does."""
        shape = self._shape(reply.tokens)
        for layout in self._known(reply.keys):
            if layout[: len(shape)] == shape:
                rest = layout[len(shape) :]
                return rest[: rest.index(_NUMBER)] if _NUMBER in rest else []
        return []

    def _known(self, keys: tuple[str, ...]) -> deque[list[int]]:
        if keys not in self._layouts:
            skeletons = (json.dumps(dict.fromkeys(keys, 0), indent=indent) for indent in (2, None))
            texts = (frame.format(one) for one in skeletons for frame in ("```json\n{}", "{}"))
            self._layouts[keys] = deque((self._shape(self._engine.encoder.tokens(text)) for text in texts), LAYOUTS)
        return self._layouts[keys]

    def _remember(self, reply: Reply) -> None:
        shape, known = self._shape(reply.tokens), self._known(reply.keys)
        if shape in known:
            known.remove(shape)
        known.appendleft(shape)

    def _shape(self, tokens: Iterable[int]) -> list[int]:
        shape: list[int] = []
        for token in (_NUMBER if one in self.digits else one for one in tokens):
            if token != _NUMBER or shape[-1:] != [_NUMBER]:
                shape.append(token)
        return shape


def scores_so_far(text: str, keys: Sequence[str]) -> str | None:
    """The reply's object, closed after its last score, once it has a finished number for every key. Else None."""
    text = without_thinking(text)
    if (start := text.find("{")) < 0 or not all(f'"{key}"' in text for key in keys):
        return None
    for end in re.finditer(r'\d"?\s*(?=[,}])', text):
        try:
            found = json.loads(closed := text[start : end.end()] + "}")
        except (ValueError, RecursionError):
            continue
        if all(re.fullmatch(r"-?\d+(\.\d+)?", str(found.get(key))) for key in keys):
            return closed
    return None
