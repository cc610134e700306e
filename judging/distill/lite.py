"""A head for `lite`, with a cross-validated report."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from benchmarks.errors import RefusalError
from benchmarks.protocols import unieditbench_image
from judging.agreement import card, probes, statistics
from judging.agreement.sets import Item
from judging.backends.base import JudgeSpec
from judging.backends.lite import lite_student
from judging.backends.lite.backend import LiteJudge
from judging.backends.lite.features import FeatureExtractor
from judging.backends.lite.head import Head
from judging.backends.lite.spec import HEAD, MEASURES_VERSION
from judging.backends.students import Student
from judging.distill import TrainingTask
from judging.distill.examples import Example
from judging.distill.feature_cache import FeatureCache
from judging.distill.fitting import Rows, fit_head
from judging.distill.held_out import agreement_entries
from judging.distill.synthetic import mismatched_examples, synthetic_examples

#: An exact Gaussian process takes time by the cube of this, and at this number the head stays under 2 MB.
MOST_EXAMPLES = 3000
#: A mismatched instruction is now and then followed by chance, so it counts for less than a sure example.
MISMATCH_WEIGHT = 0.3
TIMED_OUTPUTS = 24
NOTE = "Cross-validated: each output is scored by a head that was trained without its source picture."


@dataclass(frozen=True)
class LiteTrainer:
    #: Of each teacher's set.
    probe_cases: int

    def __call__(self, lesson: TrainingTask) -> tuple[Student, JudgeSpec, list[card.Entry]]:
        if lesson.protocol.key != unieditbench_image.PROTOCOL.key:
            raise RefusalError(f"lite learns only the protocol {unieditbench_image.PROTOCOL.key}.")
        real = list(lesson.examples)
        if len(real) > MOST_EXAMPLES:
            real = random.Random(lesson.seed).sample(real, MOST_EXAMPLES)
        damaged, mismatched = (list(make(real, lesson.seed)) for make in (synthetic_examples, mismatched_examples))
        observations = FeatureCache(lesson)
        *folds, head = _fit_heads(lesson, observations, real, damaged, mismatched)
        head.save(lesson.folder / HEAD)

        held_out = _HeldOut(lesson, observations, folds)
        facts = {"seed": lesson.seed, "teacher_examples": len(real), "made_examples": len(damaged) + len(mismatched)}
        entries = [card.Entry(kind="training", name="Head", data=facts), *agreement_entries(lesson, held_out, NOTE)]
        for teacher in lesson.teachers:
            goods = list(probes.good_edits(teacher, self.probe_cases).values())
            entries += [held_out.probe(teacher.name, goods)] if len(goods) > 1 else []
        entries.append(_speed(lesson, observations, real))
        about = "A student trained on this site: lite's encoders with a head of its own."
        student = lesson.student("lite", about, {"measures": MEASURES_VERSION}, real)
        return student, lite_student(student, lesson.options), entries


def _fit_heads(
    lesson: TrainingTask,
    observations: FeatureCache,
    real: Sequence[Example],
    damaged: Sequence[Example],
    mismatched: Sequence[Example],
) -> list[Head]:
    """One without each fold, and last one on everything."""
    examples = [*real, *damaged, *mismatched]
    rows = Rows(
        observations.of([example.item for example in examples], "Looking at the examples"),
        torch.tensor([example.scores for example in examples], dtype=torch.float32),
        torch.tensor([1.0] * (len(real) + len(damaged)) + [MISMATCH_WEIGHT] * len(mismatched)),
    )
    folds, is_real = torch.tensor([one.fold for one in examples]), torch.arange(len(examples)) < len(real)
    heads = []
    for fold in range(statistics.FOLDS + 1):
        lesson.progress("Fitting heads", fold, statistics.FOLDS + 1)
        sources = [example.item.source.sha256 for example in real if example.fold != fold]
        taught, made = rows.where((folds != fold) & is_real), rows.where((folds != fold) & ~is_real)
        heads.append(fit_head(taught, sources, made, observations.vocabulary, lesson.seed))
    return heads


class _HeldOut:
    def __init__(self, lesson: TrainingTask, observations: FeatureCache, heads: Sequence[Head]) -> None:
        self._lesson, self._observations, self._heads = lesson, observations, heads
        self._folds = {example.item.source.sha256: example.fold for example in lesson.examples}

    def __call__(self, item: Item) -> dict[str, float]:
        return self._scores([item])[0]

    def probe(self, name: str, goods: Sequence[Item]) -> card.Entry:
        scored = []
        pairs = probes.with_others(goods)
        for good, other in pairs:
            items = {"good": good, **probes.probe_items(good, other)}
            scored.append(dict(zip(items, self._scores(list(items.values())), strict=True)))
            self._lesson.progress(f"Probing on {name}", len(scored), len(pairs))
        note = f"{NOTE} Training includes damage of these kinds."
        return card.probes_entry(name, probes.probe_report(scored, self._lesson.protocol.scale), note)

    def _scores(self, items: Sequence[Item]) -> list[dict[str, float]]:
        """The items share one source. One that no teacher scored is new to every head."""
        head = self._heads[self._folds.get(items[0].source.sha256, 0)]
        rows = head.scores(self._observations.of(items)).tolist()
        return [dict(zip(self._lesson.protocol.keys, row, strict=True)) for row in rows]


def _speed(lesson: TrainingTask, observations: FeatureCache, real: Sequence[Example]) -> card.Entry:
    """Of the saved head, on outputs whose sources it has not encoded yet."""
    head, protocol = Head.load(lesson.folder / HEAD), lesson.protocol
    judge = LiteJudge(FeatureExtractor(observations.encoders, head.vocabulary), head, TIMED_OUTPUTS)
    items = list({example.item.source.sha256: example.item for example in real}.values())[:TIMED_OUTPUTS]
    started = time.perf_counter()
    judge.judge([item.request(protocol, protocol.questions[0].key) for item in items])
    return card.speed_entry([(time.perf_counter() - started) / len(items)] * len(items))
