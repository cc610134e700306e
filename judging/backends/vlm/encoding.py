"""From requests to a model's input tensors."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.media.video import Clip
from judging.backends.base import Medium, Request
from judging.backends.vlm.sizing import Sizing, Stills, VideoSizing

_TEXT_PLACE = "\0"


class Encoder:
    def __init__(self, processor: Any, sizing: Sizing, video: VideoSizing) -> None:
        self.processor = processor
        self.tokenizer = processor.tokenizer
        self.tokenizer.padding_side = "left"
        self._sizing, self._video = sizing, video
        processor.image_processor.do_resize = False
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False
        markers = [re.escape(token) for token in self.tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._markers = re.compile("|".join(markers))

    def frame(self, request: Request) -> tuple[str, str]:
        """What the chat template puts before and after our text: one user turn of source, outputs, text."""
        content = [part for number, medium in enumerate(request.shown, 1) for part in self._parts(number, medium)]
        messages = [{"role": "user", "content": [*content, {"type": "text", "text": _TEXT_PLACE}]}]
        chat = self.processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        before, _, after = chat.partition(_TEXT_PLACE)
        return before, after

    def plain(self, text: str) -> str:
        """Breaks up markers such as `<|im_end|>`, so that an instruction that holds one stays text."""
        return self._markers.sub(lambda marker: f"{marker[0][0]} {marker[0][1:]}", text)

    def encode(self, requests: Sequence[Request], texts: Sequence[str]) -> Any:
        clips = [medium.clip for request in requests for medium in request.shown if medium.clip]
        media: dict[str, Any]
        if clips and not isinstance(self._video, Stills):
            videos, metadata = zip(*(_timed_frames(clip, self._video) for clip in clips), strict=True)
            media = {"videos": [*videos], "video_metadata": [*metadata], "do_resize": False, "do_sample_frames": False}
        else:
            media = {"images": [[one for shown in asked.shown for one in self._pictures(shown)] for asked in requests]}
        inputs = self.processor(text=list(texts), padding=True, add_special_tokens=False, return_tensors="pt", **media)
        inputs.pop("video_metadata", None)
        return inputs

    def tokens(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _parts(self, number: int, medium: Medium) -> list[dict[str, str]]:
        if medium.clip and isinstance(self._video, Stills):
            label = {"type": "text", "text": self._video.label.format(number=number)}
            return [label, *({"type": "image"} for _ in range(self._video.frames))]
        return [{"type": "video" if medium.clip else "image"}]

    def _pictures(self, medium: Medium) -> list[Image.Image]:
        if medium.clip and isinstance(self._video, Stills):
            frames = medium.clip.frames(medium.clip.timeline.spread(self._video.frames))
            return [_fit(frame, self._sizing) for frame in frames]
        return [_fit(medium.load(), self._sizing)]


def _timed_frames(clip: Clip, sizing: Sizing) -> tuple[np.ndarray[Any, Any], dict[str, Any]]:
    """The processor writes each frame's time into the prompt, as its index over the rate."""
    timeline = clip.timeline
    chosen = timeline.sample()
    frames = np.stack([np.asarray(_fit(frame, sizing)) for frame in clip.frames(chosen)])
    ticks = [round(timeline.times[index] * 10**6) for index in chosen]
    return frames, {"fps": 10**6, "frames_indices": ticks, "total_num_frames": len(timeline.times)}


def _fit(picture: Image.Image, sizing: Sizing) -> Image.Image:
    return picture.resize(sizing.size(*picture.size), Image.Resampling.BICUBIC)
