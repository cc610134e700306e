"""One edit that is to be scored, and the checks that make one from a caller's arguments."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any

from editrank.errors import InputError, RefusalError
from editrank.judges.base import Request
from editrank.judges.scoring import requests_for_case
from editrank.media.inputs import Media, MediaLike, as_mask, as_media, is_array
from editrank.protocols.base import MASK, NO_DETAILS, REFERENCE, ROLES, TARGET, CaseDetails, Protocol
from editrank.protocols.fields import check_scorable, clean_task, clean_turns

#: The keywords for a case's further pictures, with the role of each.
PICTURE_KEYS = {"references": REFERENCE, "mask": MASK, "target": TARGET}


@dataclass(frozen=True)
class Edit:
    """A source, an instruction, and what a model made of them."""

    instruction: str
    #: The case's other fields, such as captions or reasoning points.
    fields: Mapping[str, object]
    source: Media
    #: One output, or one for each route or turn of a case that has several.
    outputs: tuple[Media, ...]
    details: CaseDetails[Any] = NO_DETAILS
    #: Whole sentences for the caller, about how an argument was read or why it has no effect.
    notices: tuple[str, ...] = ()

    def requests(self, protocol: Protocol) -> list[Request]:
        return requests_for_case(protocol, self.instruction, self.fields, self.source, self.outputs, self.details)


def make_edit(
    protocol: Protocol,
    source: MediaLike,
    output: MediaLike,
    instruction: object,
    fields: Mapping[str, object] | None = None,
    *,
    place: str = "",
) -> Edit:
    """Check a caller's arguments. `place` tells which of several edits they are for, such as " of item 3"."""
    text, cleaned_fields, details = checked_task(protocol, instruction, fields or {}, place)

    slots = protocol.slots(cleaned_fields, details)
    outputs = [output]
    if len(slots) > 1:
        if not isinstance(output, list | tuple) or len(output) != len(slots):
            raise InputError(f"The output{place} must be a list of {len(slots)}, with one for each route or turn.")
        outputs = list(output)

    source_media = as_media(source, f"The source{place}", protocol.medium)
    output_media = tuple(as_media(value, f"The output{place}", protocol.medium) for value in outputs)

    pictures = []
    notices: list[str] = []
    for role, value in details.pictures:
        if role == MASK:
            picture, notices = as_mask(value, f"The mask{place}", source_media)
        else:
            picture = as_media(value, f"The {role}{place}")
        pictures.append((role, picture))

    if len(slots) > 1 and not details.turns and str(instruction).strip() not in ("", text):
        notices.append("An edit with two routes takes its instruction from them, so the one given is not used.")

    details = replace(details, pictures=tuple(pictures))
    return Edit(text, cleaned_fields, source_media, output_media, details, tuple(notices))


def _details_of(protocol: Protocol, instruction: object, fields: Mapping[str, Any], place: str) -> CaseDetails[Any]:
    """Read a list of instructions as turns, and the fields that are no text: the pictures and the category."""
    pictures = []
    for key in _detail_keys(protocol) & PICTURE_KEYS.keys():
        if fields.get(key) is not None:
            given = as_batch(fields[key], f"references{place}") if key == "references" else [fields[key]]
            pictures += [(PICTURE_KEYS[key], picture) for picture in given]
    pictures.sort(key=lambda picture: ROLES.index(picture[0]))

    category = fields.get("category") or ()
    categories = tuple(map(str, category)) if isinstance(category, list | tuple) else (str(category),)
    is_list = isinstance(instruction, list | tuple) and len(instruction) > 1
    turns = clean_turns(instruction) if is_list else ()  # type: ignore[arg-type]
    return CaseDetails(categories, turns, tuple(pictures))


def text_keys(protocol: Protocol) -> list[str]:
    """The keywords of an edit that hold no picture."""
    return list(dict.fromkeys(["category", *(field.key for field in protocol.fields)]))


def _detail_keys(protocol: Protocol) -> set[str]:
    """A plugin's protocol may have a text field under one of these names, and then that is meant."""
    return {"category", *PICTURE_KEYS} - {field.key for field in protocol.fields}


def checked_task(
    protocol: Protocol, instruction: object, fields: Mapping[str, object], place: str
) -> tuple[str, dict[str, Any], CaseDetails[Any]]:
    """Clean an instruction and its fields as an import does, so that the judge is told the same as on the site."""
    has_turns = isinstance(instruction, list | tuple) and len(instruction) > 1
    if not isinstance(instruction, str) and not has_turns:
        raise InputError(f"The instruction{place} must be text, and is of the type {type(instruction).__name__}.")
    if not isinstance(fields, Mapping):
        raise InputError(f"The fields{place} must be a dictionary, and are of the type {type(fields).__name__}.")

    known_keys = [field.key for field in protocol.fields]
    text_fields = {key: value for key, value in fields.items() if key not in _detail_keys(protocol)}
    for key in text_fields:
        if key not in known_keys:
            known = ", ".join(known_keys) or "none"
            raise InputError(f"The protocol {protocol.key} has no field '{key}'. It has: {known}.")

    has_routes = len(protocol.slots(fields)) > 1
    if not str(instruction).strip() and not has_routes:
        raise InputError(f"The instruction{place} is empty.")

    try:
        details = _details_of(protocol, instruction, fields, place)
        text, cleaned_fields = clean_task(protocol, str(instruction), text_fields, details.turns)
        check_scorable(protocol, cleaned_fields, details)
    except RefusalError as error:
        raise InputError(f"The task{place} cannot be used: {error}") from error
    return text, cleaned_fields, details


def as_batch(values: Any, name: str) -> Sequence[Any]:
    """Check that an argument holds several pictures or texts: a list, or an array or tensor with a batch axis."""
    if is_array(values) and values.dtype != object and values.ndim not in (1, 4):
        raise InputError(f"{name} has the shape {tuple(values.shape)}. A batch of pictures has four axes.")
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Sized):
        raise InputError(f"{name} must be a list, and is of the type {type(values).__name__}.")
    return list(values)


def zip_batches(**batches: Any) -> list[tuple[Any, ...]]:
    """Pair up several batches, which must be equally long. Their keywords stand for them in messages."""
    lists = {name: as_batch(values, name) for name, values in batches.items()}
    if len({len(values) for values in lists.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(values)}" for name, values in lists.items())
        raise InputError(f"The lists must be equally long, but {lengths}.")
    return list(zip(*lists.values(), strict=True))
