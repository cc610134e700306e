"""The loaded `lite` judge, which scores pictures, and videos by a few of their frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from editrank.judges.base import Outcome, Request, Scored
from editrank.judges.feature_store import FeatureStore
from editrank.judges.lite.encoders import Encoders
from editrank.judges.lite.exact_requests import read_exact_edits
from editrank.judges.lite.features import Edit, FeatureExtractor
from editrank.judges.lite.head import TOP, Head
from editrank.judges.lite.temporal import VIDEO_FRAMES, temporal_share
from editrank.judges.precision import exact_arithmetic
from editrank.media.inputs import Medium
from editrank.media.video import Clip


@dataclass
class LiteJudge:
    """Measures each edit with `extractor`, and turns the measures into scores with `head`."""

    extractor: FeatureExtractor
    head: Head
    batch_size: int

    @exact_arithmetic()
    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        if requests[0].source.clip:
            rows = [self._video_scores(request) for request in requests]
        else:
            edits = [(request.instruction, request.source, request.outputs[0]) for request in requests]
            rows = self._picture_scores(edits).tolist()

        outcomes: list[Outcome] = []
        for request, row in zip(requests, rows, strict=True):
            scores = {key: round(score, 4) for key, score in zip(request.question.keys, row, strict=True)}
            outcomes.append(Scored(scores))
        return outcomes

    def _picture_scores(self, edits: Sequence[Edit]) -> torch.Tensor:
        """Return (edits, dimensions). The head takes one row at a time, so that the batch cannot change a rounding."""
        exact = [edit for edit in edits if self.head.exact_layers and read_exact_edits(edit[0])]
        others = [edit for edit in edits if edit not in exact]

        scores = {}
        for edit, steps in zip(exact, self.extractor.extract_exact(exact), strict=True):
            scores[edit] = self.head.exact_scores(steps)
        for edit, row in zip(others, self.extractor.extract(others), strict=True):
            scores[edit] = self.head.scores(row[None])[0]
        return torch.stack([scores[edit] for edit in edits])

    def _video_scores(self, request: Request) -> list[float]:
        """Return the mean scores of some frames as pictures, followed by the temporal score."""
        source, output = request.shown
        assert source.clip
        assert output.clip

        source_frames = _sample_frames(source.sha256, source.clip)
        output_frames = _sample_frames(output.sha256, output.clip)
        edits = [
            (request.instruction, source_frame, output_frame)
            for source_frame, output_frame in zip(source_frames, output_frames, strict=True)
        ]

        mean_scores = self._picture_scores(edits).mean(dim=0).tolist()
        temporal_score = TOP * temporal_share(source.clip, output.clip)
        return [*mean_scores, temporal_score]


def _sample_frames(sha256: str, clip: Clip) -> list[Medium]:
    """Take the middle frame of each equal part of the clip, since a model's first frame is often the source's own."""
    indices = [clip.timeline.at((part + 0.5) / VIDEO_FRAMES) for part in range(VIDEO_FRAMES)]
    frames = clip.frames(indices)
    return [Medium(f"{sha256}@{index}", frame.copy) for index, frame in zip(indices, frames, strict=True)]


@exact_arithmetic()
def load_backend(
    siglip: Path, dino: Path, head_file: Path, measures_version: int, store: FeatureStore | None, batch_size: int
) -> LiteJudge:
    head = Head.load(head_file)
    encoders = Encoders(siglip, dino, measures_version)
    return LiteJudge(FeatureExtractor(encoders, head.vocabulary, store), head, batch_size)
