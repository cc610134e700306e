"""Reads the scores, and the reasons for them, from a judge's written reply."""

import json
import re
from collections.abc import Sequence
from typing import Any

from editrank.judges.base import Failed, Outcome, Scored

_NUMBER = r"-?\d+(?:\.\d+)?"
_THINKING_TAG = re.compile(r"<(/?)(?:think|thinking|thought)>", re.IGNORECASE)


def answer_start(reply: str) -> int:
    """Return the index at which the model's thinking ends, since scores in there are only drafts.

    Thinking that never ends leaves no answer. A closing tag may stand alone, because some chat templates write the
    opening one.
    """
    tags = list(_THINKING_TAG.finditer(reply))
    closing_tags = [tag for tag in tags if tag[1] == "/"]
    if closing_tags:
        return closing_tags[-1].end()

    starts_by_thinking = tags and not reply[: tags[0].start()].strip()
    return len(reply) if starts_by_thinking else 0


def without_thinking(reply: str) -> str:
    """Return the part of the reply that follows the model's thinking."""
    start = answer_start(reply)
    return reply[start:].lstrip() if start else reply


def parse_reply(reply: str, keys: Sequence[str]) -> Outcome:
    """Read a score for each key, as UniEditBench's script does.

    It tries the reply's JSON object first, and then looks in the text for each quoted key with its number.
    """
    reply = without_thinking(reply)
    values = json_object(reply)
    scores = {key: float(str(values[key])) for key in keys if re.fullmatch(_NUMBER, str(values.get(key)))}
    if len(scores) < len(keys):
        scores = _from_text(reply, keys)

    missing = [key for key in keys if key not in scores]
    if missing:
        return Failed(f"The judge's reply has no score for {', '.join(missing)}.")
    return Scored(scores, reply)


def reasons_in(reply: str) -> dict[str, str]:
    """Return the judge's reasons by dimension. A reason that belongs to no dimension is under the key ""."""
    values = json_object(reply)
    if not values:
        text = reply.strip()
        return {"": text} if text else {}

    reasons = next((values[key] for key in ("explanation", "reasoning", "reason") if key in values), None)
    if not isinstance(reasons, dict):
        reasons = {"": reasons}
    return {key: reason for key, reason in reasons.items() if isinstance(reason, str) and reason}


def json_object(reply: str) -> dict[str, Any]:
    """Return the object in a code fence, or else that between the outermost braces. Empty if it is not valid."""
    fenced = re.search(r"```(?:json)?\s*(\{.*?\})\s*```", reply, re.DOTALL)
    text = fenced[1] if fenced else reply[reply.find("{") : reply.rfind("}") + 1]
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _from_text(reply: str, keys: Sequence[str]) -> dict[str, float]:
    # A quoted number counts only when it is the whole string, or an explanation such as "2 dogs" would.
    matches = {key: re.search(rf'"{re.escape(key)}"\s*:\s*("?)({_NUMBER})\1', reply) for key in keys}
    return {key: float(match[2]) for key, match in matches.items() if match}
