"""The loaded judges: one reads scores from a written reply, the other from the logits after each question."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import torch

from benchmarks.protocols.base import Scale
from judging.backends.adapters import system_message
from judging.backends.base import DeviceLostError, Failed, JudgeUnavailableError, Outcome, Progress, Request, Scored
from judging.backends.vlm import reference
from judging.backends.vlm.devices import choose_device
from judging.backends.vlm.drafting import Drafter, Reply
from judging.backends.vlm.encoding import Encoder
from judging.backends.vlm.engine import Engine
from judging.backends.vlm.loading import load_model
from judging.backends.vlm.scale_tokens import ScaleTokens
from judging.backends.vlm.settings import VlmSettings
from judging.backends.vlm.tree import Node
from judging.prompts import unieditbench
from judging.prompts.replies import answer_start, parse_reply
from judging.prompts.rubric import LEAD, RubricPrompt, explanation_prompt

logger = logging.getLogger(__name__)

EXPLANATION_TOKENS = 160


def load_backend(spec: VlmSettings, progress: Progress) -> "MeanJudge | ReplyJudge":
    # The small downloads come first, so that a wrong setting shows before gigabytes are fetched.
    write = None if isinstance(spec.prompt, RubricPrompt) else spec.prompt.writer()
    device = choose_device(needs_gpu=spec.needs_gpu, dtype=spec.dtype)
    adapter = spec.adapter.fetch(progress) if spec.adapter else None
    system = system_message(adapter) if adapter else ""
    base = spec.base.fetch(progress)

    progress("Loading the model", 0, 0)
    model, processor = load_model(base, adapter, device, merge=spec.merge_adapter)
    if spec.needs_gpu:
        logger.info(
            "The model is on %s in %s, with the adapter %s.", device.name, device.dtype, adapter and adapter.name
        )
    encoder = Encoder(processor, spec.sizing, spec.video, system)
    if encoder.starts_by_thinking():
        raise JudgeUnavailableError("This model thinks before it answers. Serve it, and judge through an endpoint.")

    engine = Engine(model, encoder, spec.cache_megabytes)
    engine.batch_size = spec.batch_size or engine.batch_size
    if write is None or isinstance(spec.prompt, RubricPrompt):
        return MeanJudge(engine)
    return ReplyJudge(
        engine, write, spec.prompt.readout, gives_reasons=isinstance(spec.prompt, unieditbench.AuthorsPrompt)
    )


@contextmanager
def _on_the_device() -> Iterator[None]:
    try:
        with torch.no_grad():
            yield
    except torch.AcceleratorError as error:
        raise DeviceLostError(f"The GPU has failed: {str(error).splitlines()[0]}") from error


class _Judge:
    shares_sources = True

    def __init__(self, engine: Engine) -> None:
        self.engine, self.encoder, self.batch_size = engine, engine.encoder, engine.batch_size

    def explain(self, request: Request, scores: Mapping[str, float]) -> str:
        return self.encoder.text(
            reference.generate(self.engine, request, explanation_prompt(request, scores), EXPLANATION_TOKENS)
        ).strip()

    def peak_memory(self) -> int:
        return self.engine.peak_memory()


class MeanJudge(_Judge):
    """The mean of the distribution over the scale's steps at the score's place. Nothing is parsed."""

    @_on_the_device()
    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        found = zip(requests, self.score_logits(requests), strict=True)
        return [_means(request.question.keys, logits, request.protocol.scale) for request, logits in found]

    def score_logits(self, requests: Sequence[Request]) -> list[torch.Tensor]:
        """For each request, (dimensions, steps of the scale)."""
        steps = ScaleTokens.of(requests[0].protocol.scale, LEAD, self.encoder.tokens)
        return self.engine.run(requests, self._opening, partial(self._read, steps))

    def reference(self, request: Request) -> Outcome:
        scale, opening = request.protocol.scale, self._opening(request)
        steps = ScaleTokens.of(scale, LEAD, self.encoder.tokens)
        logits = [
            reference.forward(self.engine, request, opening, ask, 1 + len(steps.stem))
            for ask in self._asks(request, steps)
        ]
        return _means(request.question.keys, steps.logits(torch.stack(logits)), scale)

    def _opening(self, request: Request) -> str:
        return self.encoder.plain(RubricPrompt().opening(request))

    def _asks(self, request: Request, steps: ScaleTokens) -> list[list[int]]:
        after, scale = self.encoder.frame(request)[1], request.protocol.scale
        return [
            self.encoder.tokens(self.encoder.plain(one.wording(scale)) + after + LEAD) + steps.stem
            for one in request.question.dimensions
        ]

    def _read(self, steps: ScaleTokens, prompts: list[tuple[Request, Node]]) -> list[torch.Tensor]:
        decoder, last = self.engine.decoder, 1 + len(steps.stem)
        reads = [
            (Node(decoder.embed(ask), node), last) for request, node in prompts for ask in self._asks(request, steps)
        ]
        logits = steps.logits(decoder.logits(reads).view(len(reads), last, -1))
        return list(torch.split(logits, [len(request.question.keys) for request, _ in prompts]))


class ReplyJudge(_Judge):
    """`generate` writes the greedy reply to its end. `mode` stops at its last score, and `mean` also weighs each."""

    def __init__(
        self, engine: Engine, write: Callable[[Request], str], readout: str, *, gives_reasons: bool = False
    ) -> None:
        super().__init__(engine)
        self.write, self.readout, self._gives_reasons = write, readout, gives_reasons
        self.drafter = Drafter(engine, unieditbench.MAX_NEW_TOKENS)
        self.batch_size = 1 if readout == "generate" else engine.batch_size

    @_on_the_device()
    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        if self.readout == "generate":
            return [self.reference(request) for request in requests]
        return self.engine.run(requests, lambda request: self._prompt(request)[0], self._read)

    def reference(self, request: Request) -> Outcome:
        tokens = self._generate(request)
        outcome = parse_reply(self.encoder.text(tokens), request.question.keys)
        if self.readout != "mean" or isinstance(outcome, Failed):
            return outcome
        text, lead = self._prompt(request)
        logits = reference.forward(self.engine, request, text, [*lead, *tokens], len(tokens) + 1)[
            :, self.drafter.digits
        ]
        return self._weigh(
            request, tokens, {at: logits[at].tolist() for at, one in enumerate(tokens) if one in self.drafter.digits}
        )

    def explain(self, request: Request, scores: Mapping[str, float]) -> str:
        """The authors' prompt asks for reasons itself, after the scores."""
        return self.encoder.text(self._generate(request)) if self._gives_reasons else super().explain(request, scores)

    def _generate(self, request: Request) -> list[int]:
        return reference.generate(self.engine, request, self.write(request), unieditbench.MAX_NEW_TOKENS)

    def _prompt(self, request: Request) -> tuple[str, list[int]]:
        """Our text, and the tokens that close the user's turn. Those start with a marker, so they stand apart."""
        return self.encoder.plain(self.write(request)), self.encoder.tokens(self.encoder.frame(request)[1])

    def _read(self, prompts: list[tuple[Request, Node]]) -> list[Outcome]:
        replies = [Reply(request.question.keys, node) for request, node in prompts]
        self.drafter.write(replies, self._prompt(prompts[0][0])[1])
        outcomes = []
        for (request, _), reply in zip(prompts, replies, strict=True):
            outcome = parse_reply(reply.text or "", reply.keys)
            weigh = self.readout == "mean" and isinstance(outcome, Scored)
            outcomes.append(self._weigh(request, reply.tokens, reply.digit_logits) if weigh else outcome)
        return outcomes

    def _weigh(self, request: Request, tokens: Sequence[int], digit_logits: Mapping[int, list[float]]) -> Outcome:
        """At the place of each score's digit, given the greedy scores before it. Only scales up to 9 come here."""
        scale, found = request.protocol.scale, {}
        thinking = answer_start(self.encoder.text(tokens))
        for at in sorted(digit_logits):
            before = self.encoder.text(tokens[:at])[thinking:]
            if (key := re.search(r'"([^"]+)"\s*:\s*"?$', before)) and key[1] not in found:
                found[key[1]] = digit_logits[at][scale.low : scale.high + 1]
        if lacking := [key for key in request.question.keys if key not in found]:
            return Failed(f"The judge's score for {lacking[0]} is no digit of its own, so it has no mean.")
        return _means(request.question.keys, torch.tensor([found[key] for key in request.question.keys]), scale)


def _means(keys: Sequence[str], logits: torch.Tensor, scale: Scale) -> Scored:
    chances, steps = logits.to("cpu", torch.float64).softmax(dim=-1), torch.arange(scale.low, scale.high + 1).double()
    means = chances @ steps
    spreads = (chances * (steps - means[:, None]) ** 2).sum(dim=-1).sqrt()
    scores, doubt = (
        {key: round(one, 4) for key, one in zip(keys, values.tolist(), strict=True)} for values in (means, spreads)
    )
    return Scored(scores, doubt=doubt)


def expected_scores(logits: torch.Tensor, scale: Scale) -> torch.Tensor:
    return logits.to("cpu", torch.float64).softmax(dim=-1) @ torch.arange(scale.low, scale.high + 1).double()
