"""Turns a request into the messages and the response format of a chat completion."""

import base64
import io
from collections.abc import Iterator
from typing import Any

from PIL import Image

from editrank.judges.base import Request
from editrank.judges.forms import Form
from editrank.judges.prompts.script import ChatFormat
from editrank.judges.prompts.visuals import Original, Sizing, Stills, resized, visual_inputs_of
from editrank.media.facts import Kind
from editrank.media.inputs import Medium
from editrank.protocols.base import Protocol, Question

#: PNG is compressed lightly, which is quick. JPEG keeps Pillow's defaults, as the authors' scripts do.
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {"PNG": {"compress_level": 1}, "JPEG": {}}


def messages_for(
    request: Request, text: str, chat_format: ChatFormat, *, in_full: bool = False
) -> list[dict[str, Any]]:
    """Return one user message with the text and the request's pictures, after the system message if there is one."""
    text_parts = [{"type": "text", "text": text}]
    picture_parts = list(_picture_parts(request, chat_format, in_full))
    content = text_parts + picture_parts if chat_format.text_first else picture_parts + text_parts

    user_message = {"role": "user", "content": content}
    if chat_format.system_message:
        return [{"role": "system", "content": chat_format.system_message}, user_message]
    return [user_message]


def form_messages(form: Form, sizing: Sizing) -> list[dict[str, Any]]:
    """Return one user message with a form's pictures and its questions."""
    urls = [_data_url(resized(medium.load(), sizing), "PNG") for medium in form.pictures]
    picture_parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [{"role": "user", "content": [*picture_parts, {"type": "text", "text": form.json_prompt()}]}]


def _picture_parts(request: Request, chat_format: ChatFormat, in_full: bool) -> Iterator[dict[str, Any]]:
    """Yield a part for each picture. A video is sent as a label and a few stills."""
    for visual in visual_inputs_of(request, Original(), Stills(), in_full=in_full):
        picture = visual.load()
        for sizing in chat_format.resizes:
            picture = resized(picture, sizing)

        image_url = {"url": _data_url(picture, chat_format.picture_format)}
        if chat_format.detail:
            image_url["detail"] = chat_format.detail

        if visual.label:
            yield {"type": "text", "text": visual.label}
        yield {"type": "image_url", "image_url": image_url}


def _data_url(picture: Image.Image, picture_format: str) -> str:
    file = io.BytesIO()
    picture.save(file, picture_format, **_SAVE_OPTIONS[picture_format])
    return f"data:image/{picture_format.lower()};base64,{base64.b64encode(file.getvalue()).decode()}"


def response_format(request: Request) -> dict[str, Any]:
    """Return a JSON schema that allows only a step of the scale for each dimension."""
    scale = request.protocol.scale
    keys = list(request.question.keys)
    score = {"type": "integer", "enum": list(range(scale.low, scale.high + 1))}
    schema = {
        "type": "object",
        "properties": dict.fromkeys(keys, score),
        "required": keys,
        "additionalProperties": False,
    }
    return schema_format("scores", schema)


def schema_format(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


def check_request(protocol: Protocol, question: Question) -> Request:
    """Make a harmless request: the question with as many pictures as a case has, but small grey ones, and stock text.

    A server that rejects this is wrongly set up. One that takes it, and rejects a case, has something against the case.
    """
    sources = 1 if question.sees_task else 0
    outputs = 2 if question.of_pair else 1
    pictures_each = Stills().frames if protocol.medium == Kind.VIDEO else 1
    pictures = (sources + outputs) * pictures_each

    # The request's source is a single picture, so its outputs make up the rest of the count.
    grey = Medium("grey", lambda: Image.new("RGB", (224, 224), "grey"))
    grey_outputs = [grey] * (pictures - sources)
    extras = {field.key: "Nothing changes." for field in question.reads}
    return Request.of(protocol, question.key, "Keep the picture as it is.", extras, grey, grey_outputs)
