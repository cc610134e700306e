"""Offering one judge over HTTP, and calling it.

This module holds the JSON that passes between the two. Files travel as base64, and the server reads no path.
"""

from typing import Annotated, TypeVar

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, JsonValue, StrictInt

#: The limits on one request.
MAX_ITEMS = 256
MAX_BODY_BYTES = 512_000_000
#: In its JSON. Each unknown key takes memory for an error, and a mask's run lengths take the most values.
MAX_KEYS = 50_000
MAX_VALUES = 1_000_000
TOKEN_VARIABLE = "EDITRANK_JUDGE_TOKEN"

_Element = TypeVar("_Element")
#: A list that is checked only up to its first error, since each error takes memory.
_List = Annotated[list[_Element], Field(fail_fast=True)]


class Item(BaseModel):
    """One edit to score."""

    model_config = ConfigDict(extra="forbid")

    source: Base64Bytes
    #: A list is for a case with two routes or several turns.
    output: Base64Bytes | _List[Base64Bytes]
    #: A list holds the instruction of each turn.
    instruction: str | _List[str]
    fields: dict[str, JsonValue] = {}
    references: _List[Base64Bytes] = []
    #: A list holds run lengths.
    mask: Base64Bytes | _List[StrictInt] | None = None
    target: Base64Bytes | None = None


class ScoreRequest(BaseModel):
    """The body of `POST /score`."""

    model_config = ConfigDict(extra="forbid")

    items: _List[Item] = Field(max_length=MAX_ITEMS)
