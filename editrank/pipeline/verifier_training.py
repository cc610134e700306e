"""Training a verifier as a LoRA adapter: first supervised, and then by preference (DPO).

TRL's trainers take pictures, and this prompt also holds the difference of their features. So the two losses are
written here, on PEFT and the judge's own decoder. Each picture then passes the frozen vision tower only once.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, harmonic_mean
from typing import Any

import torch
from torch.nn import functional

from editrank.evaluation.judge_sources import judge_options
from editrank.hashing import digest
from editrank.judges.vlm.engine import Engine
from editrank.judges.vlm.tree import Node
from editrank.judges.vlm.writing import FormPrompt
from editrank.media.inputs import Medium
from editrank.pipeline.model import VERIFIER_FORMAT, VERIFIER_MANIFEST
from editrank.pipeline.verifier_examples import Example, ExampleSets
from editrank.pipeline.verify import IS_CHANGED, recaption_blank, verification_form
from editrank.progress import Progress
from editrank.training.lora import ResumableRun, TrainableModel

SUPERVISED_RATE = 5e-4
PREFERENCE_RATE = 3e-4
#: DPO's usual strength of the tie to the supervised model.
BETA = 0.1
KINDS = ("normal", "unchanged", "misdescribed")
#: The stages in their order, each with its words.
STAGES = {
    "base": "the base model",
    "supervised": "after supervised training",
    "preference": "after preference training",
}

#: By kind of triplet, the share that a model gets right.
Accuracy = dict[str, float]


@dataclass(frozen=True)
class _Reading:
    """What the model makes of one pair of pictures."""

    #: The logits of "No" and "Yes" to whether anything changed.
    no_and_yes: torch.Tensor
    #: For each instruction that the editor was told, the log-probabilities of each answer's tokens.
    answers: list[list[torch.Tensor]]

    @property
    def says_changed(self) -> bool:
        return bool(self.no_and_yes[1] > self.no_and_yes[0])

    def margins(self) -> torch.Tensor:
        """For each told instruction, how much likelier the first answer is than the second, as a logarithm."""
        return torch.stack([right.sum() - wrong.sum() for right, wrong in self.answers])

    def is_changed_loss(self, is_changed: bool) -> torch.Tensor:
        return -self.no_and_yes.log_softmax(0)[int(is_changed)]


class _Verifier:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def accuracy(self, example: Example, *, with_difference: bool = True) -> dict[str, bool]:
        """A real edit must be found, and the right instruction preferred, whichever of the two the editor was told."""
        with torch.no_grad():
            real = self._read(example, example.edit.output, _both(example), with_difference)
            copy = self._read(example, example.copy, [], with_difference)

        told_right, told_wrong = (bool(margin > 0) and real.says_changed for margin in real.margins())
        return dict(zip(KINDS, (told_right, not copy.says_changed, told_wrong), strict=True))

    def supervised_loss(self, example: Example) -> torch.Tensor:
        real = self._read(example, example.edit.output, [example.edit.instruction])
        return self._is_changed_loss(example, real) - real.answers[0][0].mean()

    def reference_margins(self, example: Example) -> list[float]:
        with torch.no_grad():
            return list(self._read(example, example.edit.output, _both(example)).margins().tolist())

    def preference_loss(self, example: Example, reference: Sequence[float]) -> torch.Tensor:
        """DPO, with the supervised losses added. DPO alone can make both answers unlikely, and `is_changed` drift."""
        real = self._read(example, example.edit.output, _both(example))
        margins = real.margins()
        preference = -functional.logsigmoid(BETA * (margins - margins.new_tensor(reference))).mean()
        instruction_loss = -torch.stack([right.mean() for right, _ in real.answers]).mean()
        return preference + instruction_loss + self._is_changed_loss(example, real)

    def _is_changed_loss(self, example: Example, real: _Reading) -> torch.Tensor:
        """Each "Yes" for an edit comes with a "No" for its copy, so that neither answer is favoured."""
        copy = self._read(example, example.copy, [])
        return real.is_changed_loss(True) + copy.is_changed_loss(False)

    def _read(
        self, example: Example, output: Medium, instructions: Sequence[str], with_difference: bool = True
    ) -> _Reading:
        """Compute, in one pass, whether anything changed, and each instruction as the answer after each was told."""
        decoder = self._engine.decoder
        form = verification_form(example.edit.source, output, "", with_difference=with_difference)
        prompt = FormPrompt(self._engine, form, keep_features=True)
        answers = [prompt.answer_tokens(instruction) for instruction in instructions]

        reads = [(prompt.question(IS_CHANGED), 1)]
        for told in instructions:
            question = prompt.question(recaption_blank(told))
            for tokens in answers:
                reads += [(question, 1), (Node(decoder.embed(tokens), question), len(tokens))]

        sizes = [1, *[len(tokens) + 1 for tokens in answers] * len(instructions)]
        changed_logits, *answer_logits = decoder.logits(reads).split(sizes)  # type: ignore[no-untyped-call]

        remaining_logits = iter(answer_logits)
        by_told = [
            [self._log_probabilities(next(remaining_logits), tokens) for tokens in answers] for _ in instructions
        ]
        return _Reading(changed_logits[0, prompt.no_and_yes()], by_told)

    def _log_probabilities(self, logits: torch.Tensor, tokens: Sequence[int]) -> torch.Tensor:
        targets = torch.tensor([*tokens, self._engine.end_tokens[0]], device=logits.device)
        return -functional.cross_entropy(logits, targets, reduction="none")


def _both(example: Example) -> list[str]:
    assert example.wrong_instruction is not None
    return [example.edit.instruction, example.wrong_instruction]


def train_verifier(
    examples: ExampleSets, folder: Path, name: str, base: str, steps: int, seed: int, progress: Progress
) -> dict[str, Any]:
    """Train for `steps` examples in each stage, write the best stage into `folder`, and return the report."""
    trainable = TrainableModel(base, seed, judge_options({}), progress)
    verifier = _Verifier(trainable.engine)

    # The examples that serve both stages come first, so that a short run needs few pictures.
    pairs = [example for example in examples.training if example.wrong_instruction]
    others = [example for example in examples.training if not example.wrong_instruction]
    supervised = list(islice(cycle([*pairs, *others]), steps))
    preferred = list(islice(cycle(pairs), steps))

    used = (*supervised, *preferred, *examples.validation, *examples.held_out)
    recipe = digest([trainable.weights.describe(), seed, [example.key for example in used]])
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = folder / f"checkpoint-{recipe[:16]}.pt"
    run = ResumableRun(trainable.model, checkpoint, progress)

    validation = {}
    accuracy = {}
    trained_weights = {}
    for stage in STAGES:
        if stage == "supervised":
            losses = [partial(verifier.supervised_loss, example) for example in supervised]
            run.train("Supervised training", losses, SUPERVISED_RATE)
        elif stage == "preference":
            _train_by_preference(run, verifier, preferred)
        trained_weights[stage] = run.once(f"Saving the weights {STAGES[stage]}", run.copy_weights)
        validation[stage] = _measure(run, verifier, stage, "Validating", examples.validation)
        accuracy[stage] = _measure(run, verifier, stage, "Measuring", examples.held_out)

    kept = best_stage(validation)
    has_adapter = kept != "base"
    if has_adapter:
        trainable.model.load_state_dict(trained_weights[kept], strict=False)
        trainable.save_adapter(folder)

    settings = trainable.settings() | {"has_adapter": has_adapter}
    report = {"base": trainable.base, "steps": steps, "held_out": len(examples.held_out)}
    report |= {"kept": kept, "validation": validation, "accuracy": accuracy}

    manifest = {"format": VERIFIER_FORMAT, "name": name, "settings": settings, "report": report}
    (folder / VERIFIER_MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
    checkpoint.unlink()
    return report


def _train_by_preference(run: ResumableRun, verifier: _Verifier, examples: Sequence[Example]) -> None:
    references = run.stage("Reading the pairs", [partial(verifier.reference_margins, one) for one in examples])
    losses = [partial(verifier.preference_loss, *pair) for pair in zip(examples, references, strict=True)]
    run.train("Preference training", losses, PREFERENCE_RATE)


def _measure(run: ResumableRun, verifier: _Verifier, stage: str, purpose: str, examples: Sequence[Example]) -> Accuracy:
    """The base model is measured as `verify` would ask it, and so without the difference that it has never seen."""
    checks = [partial(verifier.accuracy, example, with_difference=stage != "base") for example in examples]
    outcomes = run.stage(f"{purpose} {STAGES[stage]}", checks)
    return {kind: round(fmean(outcome[kind] for outcome in outcomes), 4) for kind in KINDS}


def best_stage(accuracies: Mapping[str, Accuracy]) -> str:
    """Choose by the harmonic mean of the accuracy on real edits and that on copies. The earlier stage wins a tie.

    A plain mean would reward a model that gives every pair the same answer. This mean is 0 for such a model.
    """

    def merit(stage: str) -> float:
        accuracy = accuracies[stage]
        on_real_edits = fmean([accuracy["normal"], accuracy["misdescribed"]])
        return harmonic_mean([on_real_edits, accuracy["unchanged"]])

    return max(accuracies, key=merit)
