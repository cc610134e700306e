"""One edit that is to be scored, and the checks that make one from a caller's arguments."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

from benchmarks.protocols.base import Protocol
from benchmarks.protocols.fields import clean_task
from editrank.library.arrays import is_array
from editrank.library.errors import InputError, RefusalError
from editrank.library.media import Media, MediaLike, as_media
from judging.backends.base import Request
from judging.scoring import requests_for_case


@dataclass(frozen=True)
class Edit:
    """A source, an instruction, and what a model made of them."""

    instruction: str
    #: The case's other fields, such as captions or reasoning points.
    fields: Mapping[str, object]
    source: Media
    #: One output, or one for each route of a case that has two.
    outputs: tuple[Media, ...]

    def requests(self, protocol: Protocol) -> list[Request]:
        return requests_for_case(protocol, self.instruction, self.fields, self.source, self.outputs)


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
    text, cleaned_fields = checked_task(protocol, instruction, fields or {}, place)

    slots = protocol.slots(cleaned_fields)
    outputs = [output]
    if len(slots) > 1:
        if not isinstance(output, list | tuple) or len(output) != len(slots):
            raise InputError(f"The output{place} must be a list of {len(slots)}, with one for each route.")
        outputs = list(output)

    source_media = as_media(source, f"The source{place}", protocol.medium)
    output_media = tuple(as_media(value, f"The output{place}", protocol.medium) for value in outputs)
    return Edit(text, cleaned_fields, source_media, output_media)


def checked_task(
    protocol: Protocol, instruction: object, fields: Mapping[str, object], place: str = ""
) -> tuple[str, dict[str, Any]]:
    """Clean an instruction and its fields as an import does, so that the judge is told the same as on the site."""
    if not isinstance(instruction, str):
        raise InputError(f"The instruction{place} must be text, and is of the type {type(instruction).__name__}.")
    if not isinstance(fields, Mapping):
        raise InputError(f"The fields{place} must be a dictionary, and are of the type {type(fields).__name__}.")

    known_keys = [field.key for field in protocol.fields]
    for key in fields:
        if key not in known_keys:
            known = ", ".join(known_keys) or "none"
            raise InputError(f"The protocol {protocol.key} has no field '{key}'. It has: {known}.")

    has_routes = len(protocol.slots(fields)) > 1
    if not instruction.strip() and not has_routes:
        raise InputError(f"The instruction{place} is empty.")

    try:
        return clean_task(protocol, instruction, fields)
    except RefusalError as error:
        raise InputError(f"The task{place} cannot be used: {error}") from error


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
