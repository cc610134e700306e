"""Training a LoRA adapter for a vision-language judge, on the very logits that its scores are read from."""

import random
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from editrank.agreement.sets import Item
from editrank.hashing import digest
from editrank.judges import card
from editrank.judges.base import JudgeSpec
from editrank.judges.prompts.rubric import RubricPrompt
from editrank.judges.prompts.visuals import Blocks, Sizing, Square, Stills
from editrank.judges.students import Student
from editrank.judges.vlm import lora_student
from editrank.judges.vlm.backend import MeanJudge, expected_scores
from editrank.judges.vlm.devices import choose_device
from editrank.judges.vlm.encoding import Encoder
from editrank.judges.vlm.engine import Engine
from editrank.judges.vlm.loading import load_model
from editrank.judges.weights import HubWeights, Weights, locate
from editrank.protocols.base import Protocol
from editrank.training import TrainingTask, agreement_entries, check_learnable
from editrank.training.examples import Example

#: The language model's projections. The vision tower stays frozen, which spares its backward pass.
TARGETS = r".*(text_model|language_model)\..*\.(q|k|v|o|gate|up|down)_proj"
RANK = 8
LEARNING_RATE = 3e-4
CHECKPOINT_STEPS = 5

_HELD_OUT_FOLD = 0
_HELD_OUT_NOTE = "On source pictures that were held out of training."


@dataclass(frozen=True)
class _Evaluation:
    mean_loss: float
    #: Each item's scores, by `_item_key`.
    scores: dict[str, dict[str, float]]
    #: How long each item took.
    seconds: list[float]


@dataclass(frozen=True)
class LoraTrainer:
    #: The base model, as a hub name or a folder.
    base: str
    #: The number of training steps, of one example each.
    steps: int
    #: At most this many outputs of the held-out sources are scored, before and after training.
    held_out: int

    def __call__(self, task: TrainingTask) -> tuple[Student, JudgeSpec, list[card.Entry]]:
        check_learnable("lora", task.protocol)

        weights = locate(task.options, "", self.base)
        device = choose_device(name=task.options.device())
        model, processor = load_model(weights.fetch(task.progress), None, device)
        sizing: Sizing = Blocks(32, 4, 1024) if model.config.model_type == "qwen3_vl" else Square(512)
        judge = MeanJudge(Engine(model, Encoder(processor, sizing, Stills())))

        torch.manual_seed(task.seed)
        adapted = get_peft_model(model, LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=TARGETS))

        training, held_out = self._split_examples(task)
        checkpoint = _checkpoint_path(task, weights, [*training, *held_out])
        loss_before = _train(judge, training, held_out, checkpoint, task)
        after = _evaluate(judge, held_out, task, "Scoring held-out outputs after training")
        adapted.save_pretrained(task.folder / "adapter")
        checkpoint.unlink()

        facts = {
            "seed": task.seed,
            "steps": self.steps,
            "held_out_outputs": len(held_out),
            "held_out_loss_before": round(loss_before, 4),
            "held_out_loss_after": round(after.mean_loss, 4),
        }
        entries = [
            card.Entry(kind="training", name="LoRA", data=facts),
            *agreement_entries(task, lambda item: after.scores.get(_item_key(item)), _HELD_OUT_NOTE),
            card.speed_entry(after.seconds),
        ]
        student = self._student(task, weights, sizing, training)
        return student, lora_student(student, task.options), entries

    def _split_examples(self, task: TrainingTask) -> tuple[list[Example], list[Example]]:
        """Return the example of each training step, and the held-out examples."""
        rng = random.Random(task.seed)
        trainable = [example for example in task.examples if example.fold != _HELD_OUT_FOLD]
        held_out = [example for example in task.examples if example.fold == _HELD_OUT_FOLD]
        held_out = rng.sample(held_out, min(self.held_out, len(held_out)))

        training: list[Example] = []
        while len(training) < self.steps:
            training += rng.sample(trainable, len(trainable))  # one shuffled epoch
        return training[: self.steps], held_out

    def _student(self, task: TrainingTask, weights: Weights, sizing: Sizing, training: Sequence[Example]) -> Student:
        base = f"{weights.repo}@{weights.revision}" if isinstance(weights, HubWeights) else str(weights.folder)
        base_name = Path(base.partition("@")[0]).name
        about = f"A student trained on this site: {base_name} with a LoRA adapter, after {self.steps} examples."
        settings: dict[str, object] = {
            "base": base,
            "sizing": asdict(sizing),
            "merge_adapter": False,
            "protocol": task.protocol.key,
        }
        return task.student("lora", about, settings, training)


def _item_key(item: Item) -> str:
    outputs = [output.sha256 for output in item.outputs]
    return digest([item.instruction, item.context, item.source.sha256, outputs])


def _checkpoint_path(task: TrainingTask, weights: Weights, examples: Sequence[Example]) -> Path:
    """The name is a hash of all that shapes the training, so that only the same training resumes from the file."""
    prompt = RubricPrompt().describe(task.protocol)
    contents = [[_item_key(example.item), _target_scores(example, task.protocol)] for example in examples]
    recipe = digest([weights.describe(), task.seed, RANK, LEARNING_RATE, prompt, contents])
    return task.work / f"lora-{recipe}.pt"


def _logits(judge: MeanJudge, example: Example, protocol: Protocol) -> torch.Tensor:
    """A row for each answer that the example's case calls for, and a column for each step of the scale."""
    return torch.cat(judge.score_logits(example.item.requests(protocol)))


def _target_scores(example: Example, protocol: Protocol) -> list[float]:
    """The teacher's score for each row of `_logits`.

    Where a dimension is the lowest of several answers, a teacher gives only that dimension. Each of the answers is
    then taught that score, so that their lowest is the teacher's too.
    """
    scores = dict(zip(protocol.keys, example.scores, strict=True))
    targets = []
    for question in protocol.questions_for(example.item.context):
        for answer in question.dimensions:
            dimension = question.lowest_as or answer
            targets.append(scores[dimension.key])
    return targets


def _reported_scores(logits: torch.Tensor, example: Example, protocol: Protocol) -> dict[str, float]:
    """The student's scores for the dimensions that a board would show."""
    means = iter(expected_scores(logits, protocol.scale).tolist())
    scores: dict[str, float] = {}
    for question in protocol.questions_for(example.item.context):
        answers = {key: next(means) for key in question.keys}
        scores |= question.report(answers)
    return scores


def _loss(logits: torch.Tensor, example: Example, protocol: Protocol) -> torch.Tensor:
    """Cross-entropy against the two steps around the teacher's score, weighted so that their mean is that score."""
    steps = torch.arange(protocol.scale.low, protocol.scale.high + 1)
    targets = torch.tensor(_target_scores(example, protocol))
    distances = (targets[:, None] - steps).abs()
    probabilities = (1 - distances).clamp(min=0)
    return torch.nn.functional.cross_entropy(logits.float(), probabilities.to(logits.device))


def _train(
    judge: MeanJudge, training: Sequence[Example], held_out: Sequence[Example], checkpoint: Path, task: TrainingTask
) -> float:
    """Train, resuming from the checkpoint if there is one. Return the held-out loss from before the first step."""
    model = judge.engine.model
    trainable = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimiser = torch.optim.AdamW(trainable.values(), lr=LEARNING_RATE)

    state: dict[str, Any]
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        model.load_state_dict(state["weights"], strict=False)
        optimiser.load_state_dict(state["optimiser"])
    else:
        before = _evaluate(judge, held_out, task, "Scoring held-out outputs before training")
        state = {"done": 0, "before": before.mean_loss}

    for step in range(state["done"], len(training)):
        example = training[step]
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / len(training))

        loss = _loss(_logits(judge, example, task.protocol), example, task.protocol)
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(trainable.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()

        done = step + 1
        if done % CHECKPOINT_STEPS == 0 or done == len(training):
            state |= {"done": done, "weights": trainable, "optimiser": optimiser.state_dict()}
            partial_file = checkpoint.with_suffix(".part")
            torch.save(state, partial_file)
            partial_file.replace(checkpoint)
        task.progress("Training", done, len(training))

    return float(state["before"])


@torch.no_grad()
def _evaluate(judge: MeanJudge, examples: Sequence[Example], task: TrainingTask, stage: str) -> _Evaluation:
    total_loss = 0.0
    scores = {}
    seconds = []

    for done, example in enumerate(examples, 1):
        started = time.perf_counter()
        logits = _logits(judge, example, task.protocol)
        total_loss += float(_loss(logits, example, task.protocol))
        scores[_item_key(example.item)] = _reported_scores(logits, example, task.protocol)
        seconds.append(time.perf_counter() - started)
        task.progress(stage, done, len(examples))

    return _Evaluation(total_loss / len(examples), scores, seconds)
