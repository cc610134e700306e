"""The loaded judges: one reads scores from a written reply, the other from the logits."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from benchmarks.protocols.base import Scale
from judging.backends.base import Backend, Outcome, Progress, Request, Scored
from judging.backends.vlm import authors_prompt
from judging.backends.vlm.authors_prompt import AuthorsPrompt
from judging.backends.vlm.branching import next_token_logits
from judging.backends.vlm.encoding import Encoder
from judging.backends.vlm.loading import load_model
from judging.backends.vlm.replies import parse_reply
from judging.backends.vlm.rubric_prompt import LEAD, RubricPrompt
from judging.backends.vlm.spec import VlmSpec
from judging.backends.vlm.steps import Steps

GPU_BATCH = 8
#: A CPU gains nothing from more, and a case's score then cannot depend on its neighbours' rounding.
CPU_BATCH = 1


def load_backend(spec: VlmSpec, progress: Progress) -> Backend:
    # The small downloads come first, so that a wrong setting shows before gigabytes are fetched.
    templates = spec.prompt.templates() if isinstance(spec.prompt, AuthorsPrompt) else {}
    adapter = spec.adapter.fetch(progress) if spec.adapter else None
    base = spec.base.fetch(progress)
    progress("Loading the model", 0, 0)
    model, processor = load_model(base, adapter)
    encoder = Encoder(processor, spec.sizing, spec.video)
    batch_size = spec.batch_size or (GPU_BATCH if model.device.type == "cuda" else CPU_BATCH)
    if isinstance(spec.prompt, AuthorsPrompt):
        return GeneratingJudge(model, encoder, batch_size, spec.prompt, templates)
    return MeanJudge(model, encoder, batch_size, spec.prompt)


@dataclass
class GeneratingJudge:
    """The authors' way: a greedy reply, written to its end and then parsed."""

    model: Any
    encoder: Encoder
    batch_size: int
    prompt: AuthorsPrompt
    templates: dict[str, str]

    def inputs(self, requests: Sequence[Request]) -> Any:
        texts = []
        for request in requests:
            before, after = self.encoder.frame(request)
            text = self.prompt.fill(self.templates[request.protocol.key], request)
            texts.append(before + self.encoder.plain(text) + after)
        return self.encoder.encode(requests, texts).to(self.model.device, self.model.dtype)

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        return _in_passes(requests, self._replies)

    @torch.inference_mode()
    def _replies(self, requests: Sequence[Request]) -> list[Outcome]:
        inputs = self.inputs(requests)
        tokens = self.model.generate(
            **inputs,
            do_sample=False,
            repetition_penalty=1.0,
            max_new_tokens=authors_prompt.MAX_NEW_TOKENS,
            pad_token_id=self.encoder.tokenizer.pad_token_id,
        )
        written = tokens[:, inputs["input_ids"].shape[1] :]
        replies = self.encoder.tokenizer.batch_decode(written, skip_special_tokens=True)
        return [parse_reply(reply, asked.question.keys) for reply, asked in zip(replies, requests, strict=True)]


@dataclass
class MeanJudge:
    """The mean of the distribution over the scale's steps at the score's place. Nothing is parsed."""

    model: Any
    encoder: Encoder
    batch_size: int
    prompt: RubricPrompt

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        return _in_passes(requests, self._means)

    def score_logits(self, requests: Sequence[Request]) -> torch.Tensor:
        """(requests, dimensions, steps of the scale), for requests that ask one question."""
        scale, question = requests[0].protocol.scale, requests[0].question
        before, after = self.encoder.frame(requests[0])
        texts = [before + self.encoder.plain(self.prompt.opening(request)) for request in requests]
        inputs = self.encoder.encode(requests, texts).to(self.model.device, self.model.dtype)
        steps = Steps.of(scale, LEAD, self.encoder.tokens)
        asks = [self.encoder.plain(one.wording(scale)) + after + LEAD for one in question.dimensions]
        branches = [self.encoder.tokens(ask) + steps.stem for ask in asks]
        return steps.logits(next_token_logits(self.model, inputs, branches, last=1 + len(steps.stem)))

    @torch.inference_mode()
    def _means(self, requests: Sequence[Request]) -> list[Outcome]:
        keys, means = (
            requests[0].question.keys,
            expected_scores(self.score_logits(requests), requests[0].protocol.scale),
        )
        return [Scored({key: round(mean, 4) for key, mean in zip(keys, row, strict=True)}) for row in means.tolist()]


def _in_passes(requests: Sequence[Request], judge: Callable[[Sequence[Request]], list[Outcome]]) -> list[Outcome]:
    """A pass takes the requests of one question, or one video, which bounds its memory."""
    passes: dict[object, list[int]] = defaultdict(list)
    for index, request in enumerate(requests):
        passes[index if request.source.clip else request.question].append(index)
    outcomes: dict[int, Outcome] = {}
    for indices in passes.values():
        outcomes |= zip(indices, judge([requests[index] for index in indices]), strict=True)
    return [outcomes[index] for index in range(len(requests))]


def expected_scores(logits: torch.Tensor, scale: Scale) -> torch.Tensor:
    return logits.to("cpu", torch.float64).softmax(dim=-1) @ torch.arange(scale.low, scale.high + 1).double()
