"""What some requests would use at an endpoint, worked out without calling it."""

import math
import re
from collections.abc import Callable, Sequence

from judging.backends.base import Bill, Medium, Request
from judging.backends.endpoint.method import Method
from judging.prompts.sizing import Stills

#: English prose under OpenAI's and Qwen's tokenizers. Any other letter counts as a token of its own.
CHARACTERS_A_TOKEN = 4.4
#: The markers around the messages.
FRAME_TOKENS = 8
#: Assumed for a reply with reasons, and for each score of one without.
REASONS_TOKENS = 200
SCORE_TOKENS = 10


def estimate(
    method: Method, requests: Sequence[Request], size_of: Callable[[Medium], tuple[int, int]]
) -> tuple[Bill, Bill]:
    """The likely bill, and the bill if every reply were as long as its limit allows."""
    write = method.writer()
    likely = highest = Bill()
    for request in requests:
        tokens_in = FRAME_TOKENS + text_tokens(method.format.system_message + write(request))
        for medium in request.shown:
            pictures = Stills().frames if medium.clip else 1
            tokens_in += pictures * picture_tokens(method.model, *method.format.size(*size_of(medium)))

        tokens_out = REASONS_TOKENS if method.gives_reasons else SCORE_TOKENS * len(request.question.keys)
        limit = int(method.format.parameters["max_tokens"])
        likely += Bill.priced(tokens_in, min(tokens_out, limit), method.prices)
        highest += Bill.priced(tokens_in, limit, method.prices)
    return likely, highest


def text_tokens(text: str) -> int:
    plain = len(text.encode("ascii", "ignore"))
    return math.ceil(plain / CHARACTERS_A_TOKEN) + len(text) - plain


def picture_tokens(model: str, width: int, height: int) -> int:
    """By OpenAI's rule of tiles for GPT-4o and GPT-4.1. Other models count about one token for each small square."""
    if re.search(r"gpt-4(o|\.1)(?!-mini|-nano)", model):
        return _tile_tokens(width, height)
    side = 28 if re.search(r"qwen2", model, re.IGNORECASE) else 32
    return math.ceil(width / side) * math.ceil(height / side)


def _tile_tokens(width: int, height: int) -> int:
    """The picture is reduced to fit 2048 pixels, and its short side to 768. Each tile of 512 then costs 170."""
    scale = min(1, 2048 / max(width, height), 768 / min(width, height))
    across = math.ceil(max(1, round(width * scale)) / 512)
    down = math.ceil(max(1, round(height * scale)) / 512)
    return 85 + 170 * across * down
