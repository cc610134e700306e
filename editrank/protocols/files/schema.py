"""The keys of a protocol's file, with their types and defaults."""

import difflib
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.protocols.fields import MAX_TEXT, clean_text
from editrank.protocols.files.document import Document

MAX_DIMENSIONS = 30
#: The ends of the scale in words, for a dimension that gives none of its own.
USUAL_WORST = "not at all"
USUAL_BEST = "fully"


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _cleaned(text: str) -> str:
    try:
        return clean_text("text", text)
    except RefusalError as error:
        raise ValueError("it holds a character that is not text") from error


Text = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(_cleaned)]
Name = Annotated[str, Field(max_length=100), AfterValidator(_cleaned)]
#: One name may stand without the brackets of a list.
Names = Annotated[list[Name], BeforeValidator(_as_list)]
Number = Annotated[float, Field(allow_inf_nan=False)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ScaleSection(_Section):
    low: int = Field(ge=0)
    high: int


class RubricSection(_Section):
    """The words of one thing that the judge scores."""

    key: Name
    label: Name = ""
    asks: Text = ""
    guide: Text = ""
    worst: Text = USUAL_WORST
    best: Text = USUAL_BEST


class DimensionSection(RubricSection):
    weight: Number = Field(default=1, ge=0, le=1000)
    categories: Names = []
    sees: Names | None = None
    columns: Names = []
    captions: Names = []
    needs: Name = ""
    checklist: Name = ""
    metric: Name = ""
    against: Literal["source", "target"] = "source"
    range: tuple[Number, Number] | None = None
    lowest_of: list[RubricSection] = []
    pair: bool = False
    call: Name = ""


class ColumnSection(_Section):
    key: Name
    label: Name = ""
    kind: Literal["text", "list", "flag", "checklist"] = "text"


class TotalSection(_Section):
    mean: Literal["arithmetic", "geometric", "logistic"] = "arithmetic"
    over: Literal["cases", "categories"] = "cases"
    percent: bool = False
    accuracy_among: Name = ""
    authors_drop_missing: bool = True
    words: Text = ""


class ProtocolFile(_Section):
    name: Name
    key: Name = ""
    medium: Kind = Kind.IMAGE
    scale: ScaleSection
    following: Names = []
    dimensions: list[DimensionSection] = Field(min_length=1, max_length=MAX_DIMENSIONS)
    total: TotalSection = TotalSection()
    columns: list[ColumnSection] = []
    subsets: Names = []
    routes: dict[Name, Name] = {}
    caveat: Text = ""
    authors_layout: Name = ""
    own_judge: Name = ""


#: The section that each key of the file leads into.
_SECTIONS: dict[str, type[_Section]] = {
    "scale": ScaleSection,
    "dimensions": DimensionSection,
    "lowest_of": RubricSection,
    "total": TotalSection,
    "columns": ColumnSection,
}


def checked(document: Document) -> ProtocolFile:
    """Check the document's keys and types. An unknown key is reported first, since it often explains a missing one."""
    if not isinstance(document.content, dict):
        raise document.refusal((), "a protocol needs the keys name, scale and dimensions.")

    try:
        return ProtocolFile.model_validate(document.content)
    except ValidationError as error:
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise document.refusal(first["loc"], _message(first)) from error


def _message(problem: Any) -> str:
    *parents, key = [part for part in problem["loc"] if isinstance(part, str)]
    section = _SECTIONS.get(parents[-1], ProtocolFile) if parents else ProtocolFile

    if problem["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(key, section.model_fields, n=1)
        advice = f"Did you mean '{nearest[0]}'?" if nearest else f"The keys are: {', '.join(section.model_fields)}."
        return f"the key '{key[:60]}' is not known. {advice}"
    if problem["type"] == "missing" and key != "range":
        return f"'{key}' is missing."
    if problem["type"] == "model_type":
        return f"'{key}' needs keys with values, such as {{{next(iter(_SECTIONS[key].model_fields))}: ...}}."
    return f"'{key}' cannot be used. {problem['msg']}."
