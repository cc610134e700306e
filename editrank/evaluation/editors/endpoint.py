"""An editing model behind OpenAI's route `/images/edits`, or a server that imitates it."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import httpx2
from PIL import Image

from editrank.errors import EditRefusedError
from editrank.evaluation.editors import (
    EditorUnavailableError,
    Identity,
    LoadedEditor,
    NoOutputError,
    current_call,
    replies,
    report_usage,
)
from editrank.judges.endpoint.retrying import Retrier
from editrank.judges.endpoint.settings import Address
from editrank.media.inputs import as_png

KEY_VARIABLE = "EDITRANK_EDITOR_KEY"
_TIMEOUT_SECONDS = 600
#: Fields that we fill in, or that would change the form of the answer.
_NO_SETTINGS = ("model", "image", "prompt", "mask", "stream")


@dataclass(frozen=True)
class EndpointEditor:
    """Sends each picture as a PNG. The settings go along as form fields, such as `size` or `quality`."""

    model: str
    url: str
    settings: dict[str, Any]

    @property
    def name(self) -> str:
        return self.model.rpartition("/")[2]

    @property
    def record(self) -> dict[str, Any]:
        return {"model": self.model, **self.settings}

    def identify(self) -> Identity:
        """A hosted service is known by its address and the model's name, since a call costs money and never repeats.

        A server without https is somebody's own, which may serve each new checkpoint under the same name.
        """
        self._check()
        if self.url.startswith("https://"):
            return Identity(Address.parse(self.url).digest, is_proof=True)
        return Identity()

    def load(self) -> LoadedEditor:
        return LoadedEditor(_Route(self).edit, takes_references=True, takes_mask=True)

    def _check(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise EditorUnavailableError("The endpoint's address must start with https:// or http://.")
        for key in _NO_SETTINGS:
            if key in self.settings:
                raise EditorUnavailableError(f"The field '{key}' cannot be set.")
        if self.settings.get("n", 1) != 1:
            raise EditorUnavailableError("A case has one output, so the field 'n' must be 1.")


class _Route:
    """Sends one endpoint's requests. Several threads may share it, and then all keep a pause that it asks for."""

    def __init__(self, editor: EndpointEditor) -> None:
        import openai

        address = Address.parse(editor.url)
        client = openai.OpenAI(
            base_url=address.base_url.removesuffix("/images/edits"),
            default_query=address.query,
            api_key=_key_for(address),
            timeout=_TIMEOUT_SECONDS,
            max_retries=0,
        )
        self._editor = editor
        self._images = client.images
        self._base_url = str(client.base_url)
        self._retrier = Retrier("The endpoint", replies.may_pass_later, patient=True)
        self._takes_seed = True

    def edit(
        self,
        image: Image.Image,
        instruction: str,
        references: Sequence[Image.Image] = (),
        mask: Image.Image | None = None,
    ) -> bytes:
        import openai

        fields = {"model": self._editor.model, "prompt": instruction, **_files_for(image, references, mask)}
        try:
            with current_call().in_flight():
                return self._retrier.call(lambda: self._send_with_seed(fields))
        except openai.AuthenticationError as error:
            raise EditorUnavailableError(f"The endpoint refused the key. Set {KEY_VARIABLE}.") from error
        except openai.NotFoundError as error:
            message = f"The endpoint has no route /images/edits, or no {self._editor.model}."
            raise EditorUnavailableError(message) from error
        except (openai.APIStatusError, openai.APITimeoutError) as error:
            if replies.is_refusal(error):
                raise EditRefusedError(_words_of(error)) from None
            raise NoOutputError(f"The endpoint made no picture. {error}") from None
        except openai.APIConnectionError as error:
            message = "The endpoint cannot be reached. Run the command again to go on."
            raise EditorUnavailableError(message) from error

    def _send_with_seed(self, fields: dict[str, Any]) -> bytes:
        """A host that rejects the seed of a run is asked without one from then on."""
        call = current_call()
        if call.seed is not None and self._takes_seed:
            try:
                return call.timed(lambda: self._send(fields, self._editor.settings | {"seed": call.seed}))
            except Exception as error:
                if not replies.rejects_seed(error):
                    raise
                self._takes_seed = False

        call.seeded = call.seed is None
        return call.timed(lambda: self._send(fields, self._editor.settings))

    def _send(self, fields: dict[str, Any], settings: dict[str, Any]) -> bytes:
        return _picture_in(self._images.edit(extra_body=settings, **fields), self._base_url)


def _files_for(image: Image.Image, references: Sequence[Image.Image], mask: Image.Image | None) -> dict[str, Any]:
    files: dict[str, Any] = {"image": _as_upload("source", image)}
    if references:
        further = [_as_upload(f"reference{index}", picture) for index, picture in enumerate(references, 1)]
        files["image"] = [files["image"], *further]

    if mask:
        # The route wants the area transparent, in a picture of the source's size.
        see_through = Image.new("RGBA", mask.size)
        see_through.putalpha(mask.point(lambda value: 0 if value >= 128 else 255))
        files["mask"] = _as_upload("mask", see_through)
    return files


def _as_upload(name: str, picture: Image.Image) -> tuple[str, bytes, str]:
    return f"{name}.png", as_png(picture), "image/png"


def _key_for(address: Address) -> str:
    """OpenAI's own key is sent to OpenAI alone. The client would send it anywhere if it were given none."""
    openai_key = os.environ.get("OPENAI_API_KEY") if address.host == "api.openai.com" else None
    return os.environ.get(KEY_VARIABLE) or openai_key or "none"


def _words_of(error: Exception) -> str:
    """The host's own sentence, if its answer has the usual form."""
    body = getattr(error, "body", None)
    words = body.get("message") if isinstance(body, dict) else body
    return words if words and isinstance(words, str) else str(error)


def _picture_in(answer: Any, base_url: str) -> bytes:
    """Servers give the picture in base64, as a `data:` address in either field, or as an address to fetch."""
    usage = getattr(answer, "usage", None)
    if isinstance(usage, dict) or hasattr(usage, "model_dump"):
        report_usage(usage)

    pictures: Any = getattr(answer, "data", None)
    text: str = (pictures[0].b64_json or pictures[0].url) if pictures else ""
    if not text:
        if replies.speaks_of_refusal(str(answer)):
            raise EditRefusedError("The endpoint's content filter held the picture back.")
        raise NoOutputError("The endpoint's answer holds no picture.")

    if pictures[0].b64_json or text.startswith("data:"):
        return base64.b64decode(text.rpartition(",")[2])

    try:
        response = httpx2.get(urljoin(base_url, text), timeout=_TIMEOUT_SECONDS, follow_redirects=True)
    except httpx2.RequestError as error:
        raise NoOutputError(f"The endpoint made a picture, which cannot be fetched: {error}") from None
    if not response.is_success:
        raise NoOutputError(f"The endpoint made a picture, whose address answers {response.status_code}.")
    return response.content
