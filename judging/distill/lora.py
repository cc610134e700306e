"""A LoRA adapter for a `vlm` judge, trained on the very logits that its scores are read from."""

import random
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from benchmarks.hashing import digest
from benchmarks.protocols.base import Protocol
from judging.agreement import card
from judging.backends.base import JudgeSpec
from judging.backends.students import Student
from judging.backends.vlm import lora_student
from judging.backends.vlm.backend import MeanJudge, expected_scores
from judging.backends.vlm.encoding import Encoder
from judging.backends.vlm.engine import Engine
from judging.backends.vlm.loading import load_model
from judging.backends.vlm.sizing import Blocks, Sizing, Square, Stills
from judging.backends.weights import HubWeights, locate
from judging.distill import TrainingTask
from judging.distill.examples import Example
from judging.distill.held_out import agreement_entries

#: The language model's projections. The vision tower stays frozen, which spares its backward pass.
TARGETS = r".*(text_model|language_model)\..*\.(q|k|v|o|gate|up|down)_proj"
RANK = 8
LEARNING_RATE = 3e-4
CHECKPOINT_STEPS = 5


@dataclass(frozen=True)
class LoraTrainer:
    #: A hub name or a folder.
    base: str
    #: Of one example each.
    steps: int
    #: At most this many outputs of the held-out sources are scored, before and after.
    held_out: int

    def __call__(self, lesson: TrainingTask) -> tuple[Student, JudgeSpec, list[card.Entry]]:
        weights = locate(lesson.options, "", self.base)
        model, processor = load_model(weights.fetch(lesson.progress), None)
        sizing: Sizing = Blocks(32, 4, 1024) if model.config.model_type == "qwen3_vl" else Square(512)
        judge = MeanJudge(Engine(model, Encoder(processor, sizing, Stills())))
        torch.manual_seed(lesson.seed)
        adapted = get_peft_model(model, LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=TARGETS))

        chance = random.Random(lesson.seed)
        training = [example for example in lesson.examples if example.fold]
        spare = [example for example in lesson.examples if not example.fold]
        spare = chance.sample(spare, min(self.held_out, len(spare)))
        order = [one for _ in range(self.steps // len(training) + 1) for one in chance.sample(training, len(training))]
        order = order[: self.steps]
        recipe = digest([weights.describe(), lesson.seed, RANK, LEARNING_RATE, *map(_content, [*order, *spare])])
        checkpoint = lesson.work / f"lora-{recipe}.pt"
        before = _train(judge, order, spare, checkpoint, lesson)
        after, scores, seconds = _evaluate(judge, spare, lesson, "Scoring held-out outputs after training")
        adapted.save_pretrained(lesson.folder / "adapter")
        checkpoint.unlink()

        base = f"{weights.repo}@{weights.revision}" if isinstance(weights, HubWeights) else str(weights.folder)
        name = Path(base.partition("@")[0]).name
        about = f"A student trained on this site: {name} with a LoRA adapter, after {self.steps} examples."
        settings = {"base": base, "sizing": asdict(sizing), "merge_adapter": False}
        student = lesson.student("lora", about, settings, order)
        held_out = {example.item.output.sha256 + example.item.instruction: one for example, one in scores}
        note = "On source pictures that were held out of training."
        facts = {"seed": lesson.seed, "steps": self.steps, "held_out_outputs": len(spare)}
        losses = {"held_out_loss_before": round(before, 4), "held_out_loss_after": round(after, 4)}
        entries = [
            card.Entry(kind="training", name="LoRA", data=facts | losses),
            *agreement_entries(lesson, lambda item: held_out.get(item.output.sha256 + item.instruction), note),
            card.speed_entry(seconds),
        ]
        return student, lora_student(student, lesson.options), entries


def _content(example: Example) -> list[object]:
    return [example.item.instruction, example.item.source.sha256, example.item.output.sha256, example.scores]


def _logits(judge: MeanJudge, example: Example, protocol: Protocol) -> torch.Tensor:
    return torch.cat(judge.score_logits([example.item.request(protocol, one.key) for one in protocol.questions]))


def _loss(logits: torch.Tensor, example: Example, protocol: Protocol) -> torch.Tensor:
    """Cross-entropy against the two steps around the teacher's score, weighted so that their mean is that score."""
    steps = torch.arange(protocol.scale.low, protocol.scale.high + 1)
    wanted = (1 - (torch.tensor(example.scores)[:, None] - steps).abs()).clamp(min=0)
    return torch.nn.functional.cross_entropy(logits.float(), wanted.to(logits.device))


def _train(
    judge: MeanJudge, order: Sequence[Example], spare: Sequence[Example], checkpoint: Path, lesson: TrainingTask
) -> float:
    """Goes on from the checkpoint if there is one. Returns the held-out loss from before the first step."""
    trainable = {name: weight for name, weight in judge.engine.model.named_parameters() if weight.requires_grad}
    optimiser = torch.optim.AdamW(trainable.values(), lr=LEARNING_RATE)
    state: dict[str, Any]
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        judge.engine.model.load_state_dict(state["weights"], strict=False)
        optimiser.load_state_dict(state["optimiser"])
    else:
        state = {"done": 0, "before": _evaluate(judge, spare, lesson, "Scoring held-out outputs before training")[0]}
    for step in range(state["done"], len(order)):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / len(order))
        _loss(_logits(judge, order[step], lesson.protocol), order[step], lesson.protocol).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(trainable.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == len(order):
            state |= {"done": step + 1, "weights": trainable, "optimiser": optimiser.state_dict()}
            torch.save(state, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
        lesson.progress("Training", step + 1, len(order))
    return float(state["before"])


@torch.no_grad()
def _evaluate(
    judge: MeanJudge, examples: Sequence[Example], lesson: TrainingTask, stage: str
) -> tuple[float, list[tuple[Example, dict[str, float]]], list[float]]:
    """The mean loss, each example's scores, and the seconds that each took."""
    protocol, total, scores, seconds = lesson.protocol, 0.0, [], []
    for done, example in enumerate(examples, 1):
        started = time.perf_counter()
        logits = _logits(judge, example, protocol)
        total += float(_loss(logits, example, protocol))
        means = expected_scores(logits, protocol.scale).tolist()
        scores.append((example, dict(zip(protocol.keys, means, strict=True))))
        seconds.append(time.perf_counter() - started)
        lesson.progress(stage, done, len(examples))
    return total / len(examples), scores, seconds
