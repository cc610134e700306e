"""A case's instruction and fields in the one form that is stored, however a table or a form gave them."""

import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.protocols.base import Field, Protocol

MAX_TEXT = 4000
_FLAGS = {"true": True, "yes": True, "1": True, "1.0": True, "false": False, "no": False, "0": False, "0.0": False}


def clean_text(name: str, value: object, limit: int = MAX_TEXT) -> str:
    if type(value) not in (str, int):
        raise RefusalError(f"'{name}' must be one piece of text.")
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", str(value))).replace("\xa0", " ").strip()
    if len(text) > limit:
        raise RefusalError(f"'{name}' is longer than the limit of {limit} characters.")
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise RefusalError(f"'{name}' holds a character that is not text.")
    return text


def clean_task(protocol: Protocol, instruction: str, extras: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """An empty field is left out. A case with two routes has both in its instruction."""
    cleaned = dict(extras)
    for field in protocol.fields:
        if (given := cleaned.pop(field.key, None)) is not None and (value := _clean(field, given)):
            cleaned[field.key] = value
    for key, value in cleaned.items():
        if "\\u0000" in json.dumps([key, value]).replace("\\\\", ""):  # PostgreSQL cannot store it
            raise RefusalError(f"{key!r} holds a character that is not text.")
    routes = [field for _, field in protocol.routes]
    if any(field.key in cleaned for field in routes):
        if lacking := [field.key for field in routes if field.key not in cleaned]:
            raise RefusalError(f"'{lacking[0]}' is missing. A case with two outputs needs an instruction for each.")
        return "\n".join(f"{field.label}: {cleaned[field.key]}" for field in routes), cleaned
    if not (instruction := clean_text("instruction", instruction)):
        raise RefusalError("'instruction' is missing.")
    return instruction, cleaned


def _clean(field: Field, value: Any) -> object:
    match field.kind:
        case "text":
            return clean_text(field.key, "\n".join(_items(field, value)) if isinstance(value, list) else value)
        case "list":
            return _items(field, value)
        case "flag":
            if (word := str(value).strip().lower() or "false") not in _FLAGS:
                raise RefusalError(f"'{field.key}' must be true or false, not '{word[:40]}'.")
            return _FLAGS[word]


def _items(field: Field, value: Any) -> list[str]:
    """From a list, a cell that holds a JSON list, or text with one item a line."""
    if not isinstance(value, list):
        text = clean_text(field.key, value)
        try:
            value = json.loads(text) if text.startswith("[") else text.split("\n")
        except (ValueError, RecursionError):
            value = text.split("\n")
    items = [item for item in (clean_text(field.key, item) for item in value) if item]
    clean_text(field.key, "\n".join(items))
    return items
