"""An editing model behind OpenAI's route `/images/edits`, or a server that imitates it."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import httpx2
from PIL import Image

from editrank.library.generating import EditFunction, EditorUnavailableError
from editrank.library.media import as_media
from judging.backends.endpoint.address import Address

KEY_VARIABLE = "EDITRANK_EDITOR_KEY"
_TIMEOUT_SECONDS = 600
_RETRIES = 4


@dataclass(frozen=True)
class EndpointEditor:
    """Sends each source as a PNG. The settings go along as form fields, such as `size` or `quality`."""

    model: str
    url: str
    settings: dict[str, Any]

    @property
    def name(self) -> str:
        return self.model.rpartition("/")[2]

    @property
    def record(self) -> dict[str, Any]:
        return {"model": self.model, **self.settings}

    def load(self) -> EditFunction:
        import openai

        if not self.url.startswith(("http://", "https://")):
            raise EditorUnavailableError("The endpoint's address must start with https:// or http://.")

        address = Address.parse(self.url)
        client = openai.OpenAI(
            base_url=address.base_url.removesuffix("/images/edits"),
            default_query=address.query,
            api_key=_key_for(address),
            timeout=_TIMEOUT_SECONDS,
            max_retries=_RETRIES,
        )

        def edit(image: Image.Image, instruction: str, references: Sequence[Image.Image] = ()) -> bytes:
            source: Any = _as_upload("source", image)
            if references:
                source = [source, *(_as_upload(f"reference{index}", one) for index, one in enumerate(references, 1))]
            try:
                answer = client.images.edit(
                    model=self.model, image=source, prompt=instruction, extra_body=self.settings
                )
            except openai.AuthenticationError as error:
                raise EditorUnavailableError(f"The endpoint refused the key. Set {KEY_VARIABLE}.") from error
            except openai.NotFoundError as error:
                raise EditorUnavailableError(f"The endpoint has no route /images/edits, or no {self.model}.") from error
            except openai.APITimeoutError:
                raise
            except openai.APIConnectionError as error:
                raise EditorUnavailableError(
                    "The endpoint cannot be reached. Run the command again to go on."
                ) from error
            return _picture_in(answer)

        return edit


def _as_upload(name: str, picture: Image.Image) -> tuple[str, bytes, str]:
    return f"{name}.png", as_media(picture, f"The {name}").content(), "image/png"


def _key_for(address: Address) -> str:
    """OpenAI's own key is sent to OpenAI alone. The client would send it anywhere if it were given none."""
    openai_key = os.environ.get("OPENAI_API_KEY") if address.host == "api.openai.com" else None
    return os.environ.get(KEY_VARIABLE) or openai_key or "none"


def _picture_in(answer: Any) -> bytes:
    pictures = getattr(answer, "data", None)
    if pictures and pictures[0].b64_json:
        return base64.b64decode(pictures[0].b64_json)
    if pictures and pictures[0].url:
        return httpx2.get(pictures[0].url, timeout=_TIMEOUT_SECONDS, follow_redirects=True).raise_for_status().content
    raise ValueError("The endpoint's answer holds no picture.")
