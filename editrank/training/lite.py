"""Training a head for the `lite` judge, and measuring it by cross-validation."""

import logging
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from editrank.agreement import probes, statistics
from editrank.agreement.sets import Item, RatedSet
from editrank.hashing import digest
from editrank.hub import write_atomically
from editrank.judges import card
from editrank.judges.base import JudgeSpec
from editrank.judges.lite import HEAD, MEASURES_VERSION, lite_student, locate_encoders
from editrank.judges.lite.backend import LiteJudge
from editrank.judges.lite.encoders import Encoders
from editrank.judges.lite.exact_requests import read_exact_edits
from editrank.judges.lite.features import Edit, FeatureExtractor
from editrank.judges.lite.head import Head
from editrank.judges.lite.vocabulary import PHRASES
from editrank.judges.students import Student
from editrank.media.decode import DECODER_VERSION
from editrank.protocols.arithmetic import STRICT, metric_values
from editrank.training import TrainingTask, agreement_entries
from editrank.training.exact_edits import exact_examples
from editrank.training.examples import Example
from editrank.training.fitting import Rows, fit_exact_layers, fit_head
from editrank.training.synthetic import mismatched_examples, synthetic_examples, trick_examples

logger = logging.getLogger(__name__)

#: An exact Gaussian process takes time by the cube of this, and at this number the head stays under 2 MB.
MOST_EXAMPLES = 3000
#: A mismatched instruction is now and then followed by chance, so it counts for less than a sure example.
MISMATCH_WEIGHT = 0.3
TIMED_OUTPUTS = 24
BATCH = 24
NOTE = "Each edit was scored by a copy of the judge that was trained without its picture."
PROBES_NOTE = (
    "Training has no cloned or swapped picture, and mirrored or pixelated ones only under instructions for exact "
    "edits. It has damage of the other kinds."
)

Scores = Mapping[str, float]
Extract = Callable[[FeatureExtractor, Sequence[Edit]], list[Tensor]]


class FeatureCache:
    """Gives the features of items. Extracting them takes most of the time, so each is kept on disk for later runs."""

    def __init__(self, task: TrainingTask) -> None:
        self._progress = task.progress
        self._weights = locate_encoders(task.options)

        # Whatever can change a feature is in the folder's name, so that stale ones are never read.
        recipe = digest([DECODER_VERSION, MEASURES_VERSION, [weights.describe() for weights in self._weights]])
        self._folder = task.work / "observations" / recipe[:16]

    @cached_property
    def encoders(self) -> Encoders:
        siglip, dino = (weights.fetch(self._progress) for weights in self._weights)
        return Encoders(siglip, dino, MEASURES_VERSION)

    @cached_property
    def vocabulary(self) -> Tensor:
        """The embeddings of the vocabulary's phrases, rounded to 16 bits as the head stores them."""
        if not self._has("vocabulary"):
            embeddings = torch.stack([self.encoders.phrase(phrase) for phrase in PHRASES])
            self._store("vocabulary", embeddings.half())
        return self._read("vocabulary").float()

    def of(self, items: Sequence[Item], stage: str = "") -> Tensor:
        """A row of features for each item. With a `stage`, progress is reported under that name."""
        return torch.stack(self._extracted(items, stage, "", FeatureExtractor.extract))

    def of_exact(self, items: Sequence[Item], stage: str = "") -> list[Tensor]:
        """For each item whose instruction asks for exact edits, a row of features for each step."""
        return self._extracted(items, stage, "exact-", FeatureExtractor.extract_exact)

    def _extracted(self, items: Sequence[Item], stage: str, prefix: str, extract: Extract) -> list[Tensor]:
        missing = {_key(item): item for item in items if not self._has(prefix + _key(item))}
        # Items that share pictures go together, so that each picture is encoded once.
        waiting = sorted(missing.values(), key=lambda item: (item.source.sha256, item.output.sha256))
        done = len(items) - len(waiting)

        for start in range(0, len(waiting), BATCH):
            batch = waiting[start : start + BATCH]
            rows = extract(self._extractor, [(item.instruction, item.source, item.output) for item in batch])
            for item, row in zip(batch, rows, strict=True):
                self._store(prefix + _key(item), row)

            done += len(batch)
            if stage:
                self._progress(stage, done, len(items))

        return [self._read(prefix + _key(item)) for item in items]

    @cached_property
    def _extractor(self) -> FeatureExtractor:
        return FeatureExtractor(self.encoders, self.vocabulary)

    def _has(self, key: str) -> bool:
        return (self._folder / key).exists()

    def _read(self, key: str) -> Tensor:
        return load_file(self._folder / key)["values"].clone()

    def _store(self, key: str, values: Tensor) -> None:
        write_atomically(self._folder / key, save({"values": values}))


def _key(item: Item) -> str:
    return digest([item.instruction, item.source.sha256, item.output.sha256])


@dataclass(frozen=True)
class LiteTrainer:
    #: The number of cases of each teacher's set that the probes are run on.
    probe_cases: int

    def __call__(self, task: TrainingTask) -> tuple[Student, JudgeSpec, list[card.Entry]]:
        real = list(task.examples)
        if len(real) > MOST_EXAMPLES:
            logger.warning("Training takes a sample of %s of the %s scored outputs.", MOST_EXAMPLES, len(real))
            real = random.Random(task.seed).sample(real, MOST_EXAMPLES)
        synthetic = [*synthetic_examples(real, task.seed), *trick_examples(real, task.seed)]
        mismatched = list(mismatched_examples(real, task.seed))
        exact = list(exact_examples(real, task.seed))

        features = FeatureCache(task)
        heads = _fit_heads(task, features, real, synthetic, mismatched)
        *fold_heads, final_head = _with_exact_layers(heads, task, features, [*real, *exact])
        final_head.save(task.folder / HEAD)

        held_out = _CrossValidation(task, features, fold_heads)
        made_count = len(synthetic) + len(mismatched) + len(exact)
        facts = {"seed": task.seed, "teacher_examples": len(real), "made_examples": made_count}
        entries = [card.Entry(kind="training", name="Head", data=facts)]
        entries += agreement_entries(task, held_out.scores, NOTE)
        for teacher in task.teachers:
            goods = list(probes.good_edits(teacher, self.probe_cases).values())
            if len(goods) > 1:
                entries.append(held_out.probes_entry(teacher, goods))
        entries.append(_speed_entry(task, features, real))

        about = "A student trained on this site: lite's encoders with a head of its own."
        student = task.student("lite", about, {"measures": MEASURES_VERSION}, real)
        return student, lite_student(student, task.options), entries


def _fit_heads(
    task: TrainingTask,
    features: FeatureCache,
    real: Sequence[Example],
    synthetic: Sequence[Example],
    mismatched: Sequence[Example],
) -> list[Head]:
    """Fit a head without each fold in turn, and last a head on all examples."""
    examples = [*real, *synthetic, *mismatched]
    weights = [1.0] * (len(real) + len(synthetic)) + [MISMATCH_WEIGHT] * len(mismatched)
    rows = Rows(
        features.of([example.item for example in examples], "Looking at the examples"),
        torch.tensor([example.scores for example in examples], dtype=torch.float32),
        torch.tensor(weights),
    )
    fold_of_row = torch.tensor([example.fold for example in examples])
    is_real = torch.arange(len(examples)) < len(real)

    heads = []
    for left_out in range(statistics.FOLDS + 1):  # the last number is no fold's, so that round leaves nothing out
        task.progress("Fitting heads", left_out, statistics.FOLDS + 1)
        in_training = fold_of_row != left_out
        real_rows = rows.where(in_training & is_real)
        made_rows = rows.where(in_training & ~is_real)
        sources = [example.item.source.sha256 for example in real if example.fold != left_out]
        heads.append(fit_head(real_rows, sources, made_rows, features.vocabulary, task.seed))
    return heads


def _with_exact_layers(
    heads: Sequence[Head], task: TrainingTask, features: FeatureCache, examples: Sequence[Example]
) -> list[Head]:
    """Give each head its networks for exact edits, fitted to the same folds as the rest of it."""
    examples = [example for example in examples if read_exact_edits(example.item.instruction)]
    steps_of_examples = features.of_exact([example.item for example in examples], "Looking at the exact edits")

    of_rows = [example for example, steps in zip(examples, steps_of_examples, strict=True) for _ in steps]
    scores = torch.tensor([example.scores for example in of_rows], dtype=torch.float32)
    rows = Rows(torch.cat(steps_of_examples), scores, torch.ones(len(of_rows)))
    fold_of_row = torch.tensor([example.fold for example in of_rows])

    return [
        replace(head, exact_layers=fit_exact_layers(rows.where(fold_of_row != left_out), task.seed))
        for left_out, head in enumerate(heads)
    ]


class _CrossValidation:
    """Scores each item with the head that was fitted without the item's source picture."""

    def __init__(self, task: TrainingTask, features: FeatureCache, heads: Sequence[Head]) -> None:
        self._task = task
        self._features = features
        self._heads = heads
        self._fold_by_source = {example.item.source.sha256: example.fold for example in task.examples}

    def scores(self, item: Item) -> dict[str, float]:
        return self._scores_of_one_case([item])[0]

    def probes_entry(self, teacher: RatedSet, goods: Sequence[Item]) -> card.Entry:
        cases = []
        for good, other in probes.with_others(goods):
            items = {probes.GOOD: good, **probes.probe_items(good, other)}
            scores = self._scores_of_one_case(list(items.values()))
            cases.append(dict(zip(items, scores, strict=True)))
            self._task.progress(f"Probing on {teacher.name}", len(cases), len(goods))

        rows = probes.probe_report(cases, self._task.protocol)
        return card.probes_entry(teacher.name, rows, f"{NOTE} {PROBES_NOTE} {self._tricks_and_models(teacher, cases)}")

    def _tricks_and_models(self, teacher: RatedSet, cases: Sequence[Mapping[str, Scores]]) -> str:
        """Say how the tricks would rank among the teacher's models."""
        of_tricks = {trick.key: self._mean_strict([case[trick.key] for case in cases]) for trick in probes.TRICKS}

        scores_by_model: dict[str, list[Scores]] = {}
        for case_id, model in sorted(teacher.ratings.keys() & teacher.items.keys()):
            scores_by_model.setdefault(model, []).append(self.scores(teacher.items[case_id, model]))
        of_models = sorted(self._mean_strict(scores) for scores in scores_by_model.values())

        tricks = ", ".join(f"{key} {score:.2f}" for key, score in of_tricks.items())
        models = ", ".join(f"{score:.2f}" for score in of_models)
        return f"The tricks' strict scores are: {tricks}. Those of the set's models are: {models}."

    def _mean_strict(self, cases: Sequence[Scores]) -> float:
        return fmean(values[STRICT] for values in metric_values(self._task.protocol, cases))

    def _scores_of_one_case(self, items: Sequence[Item]) -> list[dict[str, float]]:
        # A source that no teacher scored is new to every head, so the first one will do.
        head = self._heads[self._fold_by_source.get(items[0].source.sha256, 0)]
        if read_exact_edits(items[0].instruction):
            rows = [head.exact_scores(steps).tolist() for steps in self._features.of_exact(items)]
        else:
            rows = head.scores(self._features.of(items)).tolist()
        return [dict(zip(self._task.protocol.keys, row, strict=True)) for row in rows]


def _speed_entry(task: TrainingTask, features: FeatureCache, real: Sequence[Example]) -> card.Entry:
    """Time the saved head. Each output is of another source, so that no encoding of a source is reused."""
    head = Head.load(task.folder / HEAD)
    judge = LiteJudge(FeatureExtractor(features.encoders, head.vocabulary), head, TIMED_OUTPUTS)

    item_by_source = {example.item.source.sha256: example.item for example in real}
    items = list(item_by_source.values())[:TIMED_OUTPUTS]
    requests = []
    for item in items:
        requests += item.requests(task.protocol)

    started = time.perf_counter()
    judge.judge(requests)
    seconds_each = (time.perf_counter() - started) / len(items)
    return card.speed_entry([seconds_each] * len(items))
