from collections.abc import Sequence
from dataclasses import dataclass

from judging.backends.base import Outcome, Progress, Request, Scored
from judging.backends.lite.encoders import Encoders
from judging.backends.lite.head import Head
from judging.backends.lite.observer import Observer
from judging.backends.lite.spec import LiteSpec


@dataclass
class LiteJudge:
    observer: Observer
    head: Head
    batch_size: int

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        observations = self.observer.observe([(one.instruction, one.source, one.outputs[0]) for one in requests])
        outcomes: list[Outcome] = []
        for request, row in zip(requests, observations, strict=True):  # one at a time, so that no batch can matter
            scores = [round(score, 4) for score in self.head.scores(row[None])[0].tolist()]
            outcomes.append(Scored(dict(zip(request.question.keys, scores, strict=True))))
        return outcomes


def load_backend(spec: LiteSpec, progress: Progress) -> LiteJudge:
    folders = spec.siglip.fetch(progress), spec.dino.fetch(progress)
    progress("Loading the encoders", 0, 0)
    head = Head.load(spec.head)
    return LiteJudge(Observer(Encoders(*folders), head.vocabulary), head, spec.batch_size)
