"""From requests to a model's input tensors."""

import re
from collections.abc import Sequence
from typing import Any

from PIL import Image

from judging.backends.base import Request
from judging.backends.vlm.sizing import Sizing

_TEXT_PLACE = "\0"


class Encoder:
    def __init__(self, processor: Any, sizing: Sizing) -> None:
        self.processor = processor
        self.tokenizer = processor.tokenizer
        self.tokenizer.padding_side = "left"
        self._sizing = sizing
        processor.image_processor.do_resize = False
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False
        markers = [re.escape(token) for token in self.tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._markers = re.compile("|".join(markers))

    def frame(self, request: Request) -> tuple[str, str]:
        """What the chat template puts before and after our text: one user turn of source, outputs, text."""
        content: list[dict[str, str]] = [{"type": "image"} for _ in range(1 + len(request.outputs))]
        messages = [{"role": "user", "content": [*content, {"type": "text", "text": _TEXT_PLACE}]}]
        chat = self.processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        before, _, after = chat.partition(_TEXT_PLACE)
        return before, after

    def plain(self, text: str) -> str:
        """Breaks up markers such as `<|im_end|>`, so that an instruction that holds one stays text."""
        return self._markers.sub(lambda marker: f"{marker[0][0]} {marker[0][1:]}", text)

    def encode(self, requests: Sequence[Request], texts: Sequence[str]) -> Any:
        pictures = [[self._fit(medium.load()) for medium in (request.source, *request.outputs)] for request in requests]
        return self.processor(
            text=list(texts), images=pictures, padding=True, add_special_tokens=False, return_tensors="pt"
        )

    def tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _fit(self, picture: Image.Image) -> Image.Image:
        return picture.resize(self._sizing.size(*picture.size), Image.Resampling.BICUBIC)
