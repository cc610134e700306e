"""From a request to the messages and the response format of a chat completion."""

import base64
import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from PIL import Image

from judging.backends.base import Medium, Request
from judging.backends.vlm.sights import sights_of
from judging.backends.vlm.sizing import Original, Stills, resized
from judging.prompts.script import ChatFormat

#: Quick to write. JPEG keeps Pillow's defaults, as the authors' scripts do.
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {"PNG": {"compress_level": 1}, "JPEG": {}}


def messages_for(request: Request, text: str, chat_format: ChatFormat) -> list[dict[str, Any]]:
    words = [{"type": "text", "text": text}]
    pictures = list(_picture_parts(request, chat_format))
    user = {"role": "user", "content": words + pictures if chat_format.text_first else pictures + words}
    if chat_format.system_message:
        return [{"role": "system", "content": chat_format.system_message}, user]
    return [user]


def _picture_parts(request: Request, chat_format: ChatFormat) -> Iterator[dict[str, Any]]:
    detail = {"detail": chat_format.detail} if chat_format.detail else {}
    for sight in sights_of(request, Original(), Stills()):
        picture = sight.load()
        for sizing in chat_format.resizes:
            picture = resized(picture, sizing)
        if sight.label:
            yield {"type": "text", "text": sight.label}
        yield {"type": "image_url", "image_url": {"url": _data_url(picture, chat_format.picture_format), **detail}}


def _data_url(picture: Image.Image, picture_format: str) -> str:
    file = io.BytesIO()
    picture.save(file, picture_format, **_SAVE_OPTIONS[picture_format])
    return f"data:image/{picture_format.lower()};base64,{base64.b64encode(file.getvalue()).decode()}"


def response_format(request: Request) -> dict[str, Any]:
    """A JSON schema that allows only a step of the scale for each dimension."""
    scale = request.protocol.scale
    keys = list(request.question.keys)
    score = {"type": "integer", "enum": list(range(scale.low, scale.high + 1))}
    schema = {
        "type": "object",
        "properties": dict.fromkeys(keys, score),
        "required": keys,
        "additionalProperties": False,
    }
    return {"type": "json_schema", "json_schema": {"name": "scores", "strict": True, "schema": schema}}


def harmless_request(request: Request) -> Request:
    """The same question with as many pictures, but small grey ones, and with none of a case's own text.

    A server that rejects this too is wrongly set up. One that takes it has something against the case.
    """
    grey = Medium("grey", lambda: Image.new("RGB", (224, 224), "grey"))
    pictures_each = Stills().frames if request.protocol.medium == "video" else 1
    outputs = len(request.shown) * pictures_each - request.question.sees_task
    return replace(
        request,
        instruction="Keep the picture as it is.",
        context={field.key: "Nothing changes." for field in request.question.reads},
        source=grey,
        outputs=(grey,) * outputs,
    )
