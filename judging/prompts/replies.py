"""Scores out of a written reply."""

import json
import re
from collections.abc import Sequence
from typing import Any

from judging.backends.base import Failed, Outcome, Scored

_NUMBER = r"-?\d+(?:\.\d+)?"
_THINKING_TAG = re.compile(r"<(/?)(?:think|thinking|thought)>", re.IGNORECASE)


def answer_start(reply: str) -> int:
    """Where a model's thinking ends, since scores in there are only drafts. Thinking that never ends leaves nothing.

    A closing tag may stand alone, because some chat templates write the opening one.
    """
    tags = list(_THINKING_TAG.finditer(reply))
    if closing := [tag for tag in tags if tag[1]]:
        return closing[-1].end()
    starts_by_thinking = tags and not reply[: tags[0].start()].strip()
    return len(reply) if starts_by_thinking else 0


def without_thinking(reply: str) -> str:
    start = answer_start(reply)
    return reply[start:].lstrip() if start else reply


def parse_reply(reply: str, keys: Sequence[str]) -> Outcome:
    """Reads as the authors' script does: the JSON object, or failing that each quoted key with its number."""
    reply = without_thinking(reply)
    scores = _from_json(reply, keys)
    if len(scores) < len(keys):
        scores = _from_text(reply, keys)
    if lacking := [key for key in keys if key not in scores]:
        return Failed(f"The judge's reply has no score for {', '.join(lacking)}.")
    return Scored(scores, reply)


def reasons_in(reply: str) -> dict[str, str]:
    """By dimension where the reply gives them so, and otherwise under ""."""
    if not (found := _object(reply)):
        return {"": reply.strip()} if reply.strip() else {}
    said = next((found[key] for key in ("explanation", "reasoning", "reason") if key in found), None)
    return {
        key: text
        for key, text in (said if isinstance(said, dict) else {"": said}).items()
        if isinstance(text, str) and text
    }


def _object(reply: str) -> dict[str, Any]:
    fenced = re.search(r"```(?:json)?\s*(\{.*?\})\s*```", reply, re.DOTALL)
    text = fenced[1] if fenced else reply[reply.find("{") : reply.rfind("}") + 1]
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _from_json(reply: str, keys: Sequence[str]) -> dict[str, float]:
    found = _object(reply)
    return {key: float(str(found[key])) for key in keys if re.fullmatch(_NUMBER, str(found.get(key)))}


def _from_text(reply: str, keys: Sequence[str]) -> dict[str, float]:
    # A quoted number counts only when it is the whole string, or an explanation such as "2 dogs" would.
    matches = {key: re.search(rf'"{re.escape(key)}"\s*:\s*("?)({_NUMBER})\1', reply) for key in keys}
    return {key: float(match[2]) for key, match in matches.items() if match}
