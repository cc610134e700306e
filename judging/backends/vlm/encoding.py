"""From requests to a model's text and input tensors."""

import re
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

from judging.backends.base import Request
from judging.backends.vlm.visual_inputs import VisualInput, visual_inputs_of
from judging.prompts.sizing import Sizing, VideoSizing

_TEXT_PLACE = "\0"


class Encoder:
    def __init__(self, processor: Any, sizing: Sizing, video: VideoSizing, system_message: str = "") -> None:
        self.processor = processor
        self.tokenizer = processor.tokenizer
        self.tokenizer.padding_side = "left"
        self._sizing, self._video = sizing, video
        processor.image_processor.do_resize = False
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False
        markers = [re.escape(token) for token in self.tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._markers = re.compile("|".join(markers))
        self._system_message = system_message
        self._chat = cache(self._render)
        #: A call changes the tokenizer's settings, so two threads may not share it.
        self._lock = threading.Lock()

    def sights(self, request: Request) -> list[VisualInput]:
        return visual_inputs_of(request, self._sizing, self._video)

    def frame(self, request: Request) -> tuple[str, str]:
        """What the chat template puts before and after our text: one user turn of source, outputs, text."""
        parts = [
            part
            for sight in self.sights(request)
            for part in (("text", sight.label), (sight.kind, ""))
            if part != ("text", "")
        ]
        before, _, after = self._chat((*parts, ("text", _TEXT_PLACE))).partition(_TEXT_PLACE)
        return before, after

    def placeholder(self, kind: str) -> str:
        """What stands for a picture or a video in that frame."""
        return self._chat((("text", _TEXT_PLACE), (kind, ""), ("text", _TEXT_PLACE))).split(_TEXT_PLACE)[1]

    def starts_by_thinking(self) -> bool:
        """Whether the chat template opens every reply with a block of thinking, as Qwen's Thinking models' does."""
        return self._chat((("text", ""),)).rstrip().endswith("<think>")

    def plain(self, text: str) -> str:
        """Breaks up markers such as `<|im_end|>`, so that an instruction that holds one stays text."""
        return self._markers.sub(lambda marker: f"{marker[0][0]} {marker[0][1:]}", text)

    def encode(self, requests: Sequence[Request], texts: Sequence[str]) -> Any:
        """Whole prompts, padded on the left, as the library's own forward pass takes them."""
        return self._process([self.sights(request) for request in requests], texts)

    def encode_alone(self, sight: VisualInput) -> Any:
        return self._process([[sight]], [self.placeholder(sight.kind)])

    def tokens(self, text: str) -> list[int]:
        with self._lock:
            return list(self.tokenizer.encode(text, add_special_tokens=False))

    def text(self, tokens: Sequence[int]) -> str:
        with self._lock:
            return str(self.tokenizer.decode(tokens, skip_special_tokens=True))

    def _process(self, sights: Sequence[Sequence[VisualInput]], texts: Sequence[str]) -> Any:
        loaded = [[sight.load() for sight in row] for row in sights]
        media: dict[str, Any] = {"images": loaded}
        if sights[0][0].kind == "video":
            videos, metadata = zip(*(one for row in loaded for one in row), strict=True)
            media = {"videos": [*videos], "video_metadata": [*metadata], "do_resize": False, "do_sample_frames": False}
        with self._lock:
            inputs = self.processor(
                text=list(texts), padding=True, add_special_tokens=False, return_tensors="pt", **media
            )
        inputs.pop("video_metadata", None)
        return inputs

    def _render(self, parts: tuple[tuple[str, str], ...]) -> str:
        content = [{"type": kind, **({"text": text} if kind == "text" else {})} for kind, text in parts]
        messages = [{"role": "user", "content": content}]
        if self._system_message:
            messages.insert(0, {"role": "system", "content": [{"type": "text", "text": self._system_message}]})
        return str(self.processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False))
