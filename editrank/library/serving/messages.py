"""The JSON that a served judge takes and gives. Files travel as base64, and the server reads no path."""

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, JsonValue, StrictInt

#: The limits on one request.
MAX_ITEMS = 256
MAX_BODY_BYTES = 512_000_000
TOKEN_VARIABLE = "EDITRANK_JUDGE_TOKEN"


class Item(BaseModel):
    """One edit to score."""

    model_config = ConfigDict(extra="forbid")

    source: Base64Bytes
    #: A list is for a case with two routes or several turns.
    output: Base64Bytes | list[Base64Bytes]
    #: A list holds the instruction of each turn.
    instruction: str | list[str]
    fields: dict[str, JsonValue] = {}
    references: list[Base64Bytes] = []
    #: A list holds run lengths.
    mask: Base64Bytes | list[StrictInt] | None = None
    target: Base64Bytes | None = None


class ScoreRequest(BaseModel):
    """The body of `POST /score`."""

    model_config = ConfigDict(extra="forbid")

    items: list[Item] = Field(max_length=MAX_ITEMS)
