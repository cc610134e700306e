"""Cleaning a case's instruction and fields into the form that is stored, whether a table or a form gave them."""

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
    """Normalise a cell's text, or refuse it. `name` is the column's name, for messages."""
    if type(value) not in (str, int):  # not isinstance, since a bool is an int
        raise RefusalError(f"'{name}' must be one piece of text.")

    text = unicodedata.normalize("NFC", str(value))
    text = re.sub(r"\r\n?", "\n", text)
    text = text.replace("\xa0", " ").strip()

    if len(text) > limit:
        raise RefusalError(f"'{name}' is longer than the limit of {limit} characters.")
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise RefusalError(f"'{name}' holds a character that is not text.")
    return text


def clean_task(protocol: Protocol, instruction: str, extras: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return a case's instruction and extra columns as they are stored.

    An empty field of the protocol is left out. The instruction of a case with two routes is made from both.
    """
    cleaned_extras = _clean_extras(protocol, extras)

    route_fields = [field for _, field in protocol.routes]
    if any(field.key in cleaned_extras for field in route_fields):
        return _instruction_from_routes(route_fields, cleaned_extras), cleaned_extras

    instruction = clean_text("instruction", instruction)
    if not instruction:
        raise RefusalError("'instruction' is missing.")
    return instruction, cleaned_extras


def _clean_extras(protocol: Protocol, extras: Mapping[str, Any]) -> dict[str, Any]:
    """Clean the protocol's own fields. Other columns stay as they are."""
    cleaned = dict(extras)
    for field in protocol.fields:
        raw_value = cleaned.pop(field.key, None)
        if raw_value is None:
            continue
        if value := _clean_value(field, raw_value):
            cleaned[field.key] = value

    for key, value in cleaned.items():
        if _holds_null_character([key, value]):
            raise RefusalError(f"{key!r} holds a character that is not text.")
    return cleaned


def _holds_null_character(value: object) -> bool:
    """PostgreSQL cannot store a null character, however deep in a JSON value it lies."""
    without_escaped_backslashes = json.dumps(value).replace("\\\\", "")
    return "\\u0000" in without_escaped_backslashes


def _instruction_from_routes(route_fields: list[Field], extras: Mapping[str, Any]) -> str:
    for field in route_fields:
        if field.key not in extras:
            raise RefusalError(f"'{field.key}' is missing. A case with two outputs needs an instruction for each.")
    return "\n".join(f"{field.label}: {extras[field.key]}" for field in route_fields)


def _clean_value(field: Field, value: Any) -> object:
    match field.kind:
        case "text":
            if isinstance(value, list):
                value = "\n".join(_list_items(field, value))
            return clean_text(field.key, value)
        case "list":
            return _list_items(field, value)
        case "flag":
            word = str(value).strip().lower() or "false"
            if word not in _FLAGS:
                raise RefusalError(f"'{field.key}' must be true or false, not '{word[:40]}'.")
            return _FLAGS[word]


def _list_items(field: Field, value: Any) -> list[str]:
    """Read the items from a list, from a cell that holds a JSON list, or from text with one item a line."""
    if not isinstance(value, list):
        text = clean_text(field.key, value)
        try:
            value = json.loads(text) if text.startswith("[") else text.split("\n")
        except (ValueError, RecursionError):
            value = text.split("\n")

    cleaned_items = [clean_text(field.key, item) for item in value]
    items = [item for item in cleaned_items if item]
    clean_text(field.key, "\n".join(items))  # The limit on length holds for the whole list too.
    return items
