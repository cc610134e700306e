"""An editing model behind OpenAI's route `/images/edits`, or a server that imitates it."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import httpx2
from PIL import Image

from editrank.evaluation.editors import EditorUnavailableError, Identity, LoadedEditor, NoOutputError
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
        if self.url.startswith("https://"):
            return Identity(Address.parse(self.url).digest, is_proof=True)
        return Identity()

    def load(self) -> LoadedEditor:
        import openai

        from editrank.judges.endpoint.retrying import Retrier, WaitTooLongError

        self._check()
        address = Address.parse(self.url)
        client = openai.OpenAI(
            base_url=address.base_url.removesuffix("/images/edits"),
            default_query=address.query,
            api_key=_key_for(address),
            timeout=_TIMEOUT_SECONDS,
            max_retries=0,
        )
        retrier = Retrier("The endpoint")

        def edit(
            image: Image.Image,
            instruction: str,
            references: Sequence[Image.Image] = (),
            mask: Image.Image | None = None,
        ) -> bytes:
            files = _files_for(image, references, mask)
            try:
                answer = retrier.call(
                    lambda: client.images.edit(model=self.model, prompt=instruction, extra_body=self.settings, **files)
                )
            except openai.AuthenticationError as error:
                raise EditorUnavailableError(f"The endpoint refused the key. Set {KEY_VARIABLE}.") from error
            except openai.NotFoundError as error:
                raise EditorUnavailableError(f"The endpoint has no route /images/edits, or no {self.model}.") from error
            except (openai.APIStatusError, openai.APITimeoutError) as error:
                raise NoOutputError(f"The endpoint made no picture. {error}") from None
            except openai.APIConnectionError as error:
                message = "The endpoint cannot be reached. Run the command again to go on."
                raise EditorUnavailableError(message) from error
            except WaitTooLongError as error:
                raise EditorUnavailableError(str(error)) from error
            return _picture_in(answer, str(client.base_url))

        return LoadedEditor(edit, takes_references=True, takes_mask=True)

    def _check(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise EditorUnavailableError("The endpoint's address must start with https:// or http://.")
        for key in _NO_SETTINGS:
            if key in self.settings:
                raise EditorUnavailableError(f"The field '{key}' cannot be set.")
        if self.settings.get("n", 1) != 1:
            raise EditorUnavailableError("A case has one output, so the field 'n' must be 1.")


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


def _picture_in(answer: Any, base_url: str) -> bytes:
    """Servers give the picture in base64, as a `data:` address in either field, or as an address to fetch."""
    pictures: Any = getattr(answer, "data", None)
    text: str = (pictures[0].b64_json or pictures[0].url) if pictures else ""
    if not text:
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
