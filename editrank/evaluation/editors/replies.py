"""Tells what a host means when it makes no picture: that it refuses the case, is busy, or takes no seed."""

import re

from editrank.judges.endpoint.retrying import is_temporary, reply_in, retry_after

#: A wider pattern, such as "content policy", would also fit the notice that a whole account is blocked.
_REFUSALS = (
    r"moderation_blocked|content_?policy_?violation|our safety system",  # OpenAI, and LiteLLM in front of any host
    r"content_?filter\b|ResponsibleAIPolicyViolation",  # Azure
    r"rejected by content moderation",  # xAI
    r"may contain NSFW content",  # Together
    r"SensitiveContentDetected",  # Seedream
    r"\bIMAGE_SAFETY\b",  # Gemini
)
_UNKNOWN_FIELD = r"unknown|unrecogni[sz]ed|unsupported|unexpected|extra_forbidden|not (support|permit|allow|accept)"


def speaks_of_refusal(text: str) -> bool:
    return bool(re.search("|".join(_REFUSALS), text, re.IGNORECASE))


def is_refusal(error: BaseException) -> bool:
    """Whether a host has declined a case for its content."""
    reply = reply_in(error)
    return reply is not None and reply.status not in (401, 404, 429) and speaks_of_refusal(reply.text)


def may_pass_later(error: BaseException) -> bool:
    """A refusal is never repeated, even where a gateway passes it on as a fault of its own."""
    return is_temporary(error) and not is_refusal(error)


def asks_to_wait(error: BaseException) -> bool:
    reply = reply_in(error)
    return reply is not None and may_pass_later(error) and (reply.status == 429 or retry_after(reply.headers) > 0)


def rejects_seed(error: BaseException) -> bool:
    """Whether a host knows no field `seed`. One that only dislikes its value does not count."""
    reply = reply_in(error)
    if reply is None or reply.status not in (400, 422):
        return False
    return bool(re.search(r"\bseed\b", reply.text) and re.search(_UNKNOWN_FIELD, reply.text, re.IGNORECASE))
