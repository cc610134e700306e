"""Turns requests into a model's text and input tensors."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from editrank.judges.base import Request
from editrank.judges.prompts.visuals import Sizing, VideoSizing, VisualInput, picture_input, visual_inputs_of
from editrank.media.inputs import Medium

#: Stands for our text while the chat template is rendered, so that the result can be cut there.
_TEXT_PLACE = "\0"


class Encoder:
    """Wraps a model's processor: its chat template, its tokenizer and its preparation of pictures."""

    def __init__(
        self, processor: Any, sizing: Sizing, video: VideoSizing, system_message: str = "", *, in_full: bool = True
    ) -> None:
        """Without `in_full`, a case's references, mask and target are left out."""
        self._in_full = in_full
        self.processor = processor
        self.tokenizer = processor.tokenizer
        # Threads share the tokenizer, which is safe while no call changes its settings. So none pads or truncates,
        # and this first call drops any such settings that the tokenizer was saved with.
        self.tokens("")

        # We size the pictures ourselves, so the processor must leave them as they are.
        self._sizing = sizing
        self._video = video
        processor.image_processor.do_resize = False
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False

        markers = [re.escape(token) for token in self.tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._markers = re.compile("|".join(markers))

        self._system_message = system_message
        self._chat = cache(self._render)

    def visual_inputs(self, request: Request) -> list[VisualInput]:
        """Return the pictures or videos that the model is shown for this request, in order."""
        return visual_inputs_of(request, self._sizing, self._video, in_full=self._in_full)

    def frame(self, request: Request) -> tuple[str, str]:
        """Return what the chat template puts before and after our text.

        The chat is one user turn: the source, the outputs, and then the text.
        """
        parts = []
        for visual in self.visual_inputs(request):
            if visual.label:
                parts.append(("text", visual.label))
            parts.append((visual.kind, ""))
        return self.frame_around(parts)

    def frame_around(self, parts: Sequence[tuple[str, str]]) -> tuple[str, str]:
        """Do what `frame` does, for any parts that come before our text. `_render` says what a part is."""
        before, _, after = self._chat((*parts, ("text", _TEXT_PLACE))).partition(_TEXT_PLACE)
        return before, after

    def plain_pictures(self, pictures: Sequence[Medium], *, keep_all: bool) -> list[VisualInput]:
        """Size pictures that belong to no request. The first one's features are kept for later, or all of theirs."""
        return [picture_input(medium, self._sizing, keep_all or not index) for index, medium in enumerate(pictures)]

    def placeholder(self, kind: str) -> str:
        """Return the text that stands for an "image" or a "video" in the chat template."""
        parts = (("text", _TEXT_PLACE), (kind, ""), ("text", _TEXT_PLACE))
        return self._chat(parts).split(_TEXT_PLACE)[1]

    def starts_by_thinking(self) -> bool:
        """Whether the chat template opens every reply with a block of thinking, as with Qwen's Thinking models."""
        empty_message = (("text", ""),)
        return self._chat(empty_message).rstrip().endswith("<think>")

    def plain(self, text: str) -> str:
        """Break up markers such as `<|im_end|>`, so that an instruction that holds one stays text."""
        return self._markers.sub(lambda marker: f"{marker[0][0]} {marker[0][1:]}", text)

    def encode(self, request: Request, text: str) -> Any:
        """Encode a whole prompt, as the library's own forward pass takes it."""
        return self._process(self.visual_inputs(request), text)

    def encode_alone(self, visual: VisualInput) -> Any:
        """Encode one picture or video, with no text around it."""
        return self._process([visual], self.placeholder(visual.kind))

    def tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def text(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))

    def _process(self, visuals: Sequence[VisualInput], text: str) -> Any:
        """Decode the text's pictures or videos, and call the processor. A prompt holds only one of the two kinds."""
        loaded = [visual.load() for visual in visuals]

        media: dict[str, Any] = {"images": [loaded]}
        if visuals[0].kind == "video":
            media = {
                "videos": [frames for frames, _ in loaded],
                "video_metadata": [metadata for _, metadata in loaded],
                "do_resize": False,
                "do_sample_frames": False,
            }

        inputs = self.processor(text=[text], padding=False, add_special_tokens=False, return_tensors="pt", **media)
        inputs.pop("video_metadata", None)
        return inputs

    def _render(self, parts: tuple[tuple[str, str], ...]) -> str:
        """Apply the chat template to one user turn. Each part is a kind, and its text if the kind is "text"."""
        content = [{"type": kind, "text": text} if kind == "text" else {"type": kind} for kind, text in parts]
        messages = [{"role": "user", "content": content}]
        if self._system_message:
            messages.insert(0, {"role": "system", "content": [{"type": "text", "text": self._system_message}]})
        return str(self.processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False))
