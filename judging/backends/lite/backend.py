from collections.abc import Sequence
from dataclasses import dataclass

import torch

from benchmarks.media.video import Clip
from judging.backends.base import Medium, Outcome, Progress, Request, Scored
from judging.backends.lite.encoders import Encoders
from judging.backends.lite.features import Edit, FeatureExtractor
from judging.backends.lite.head import TOP, Head
from judging.backends.lite.settings import VIDEO_FRAMES, LiteSettings
from judging.backends.lite.temporal import temporal_share


@dataclass
class LiteJudge:
    observer: FeatureExtractor
    head: Head
    batch_size: int

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        if requests[0].source.clip:
            rows = [self._video_scores(request) for request in requests]
        else:
            rows = self._scores([(one.instruction, one.source, one.outputs[0]) for one in requests]).tolist()
        return [
            Scored({key: round(score, 4) for key, score in zip(request.question.keys, row, strict=True)})
            for request, row in zip(requests, rows, strict=True)
        ]

    def _scores(self, edits: Sequence[Edit]) -> torch.Tensor:
        """One row at a time, so that no batch can matter."""
        return torch.cat([self.head.scores(row[None]) for row in self.observer.observe(edits)])

    def _video_scores(self, request: Request) -> list[float]:
        source, output = request.shown
        assert source.clip
        assert output.clip
        pairs = zip(_stills(source.sha256, source.clip), _stills(output.sha256, output.clip), strict=True)
        means = self._scores([(request.instruction, *pair) for pair in pairs]).mean(dim=0).tolist()
        return [*means, TOP * temporal_share(source.clip, output.clip)]


def _stills(sha256: str, clip: Clip) -> list[Medium]:
    """From the middle of each equal part, since a model's first frame is often the source's own."""
    chosen = [clip.timeline.at((part + 0.5) / VIDEO_FRAMES) for part in range(VIDEO_FRAMES)]
    return [Medium(f"{sha256}@{at}", frame.copy) for at, frame in zip(chosen, clip.frames(chosen), strict=True)]


def load_backend(spec: LiteSettings, progress: Progress) -> LiteJudge:
    folders = spec.siglip.fetch(progress), spec.dino.fetch(progress)
    progress("Loading the encoders", 0, 0)
    head = Head.load(spec.head)
    return LiteJudge(FeatureExtractor(Encoders(*folders), head.vocabulary), head, spec.batch_size)
