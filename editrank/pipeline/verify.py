"""`verify` checks each triplet, and keeps those with a real edit as training data."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from numbers import Real
from pathlib import Path

from PIL import Image

from editrank.cases.benchmark import Benchmark
from editrank.errors import InputError, RefusalError, require_full_install
from editrank.evaluation.judge import Judge
from editrank.evaluation.judge_sources import load_judge
from editrank.hashing import digest
from editrank.judges.base import Failed
from editrank.judges.forms import Answers, Blank, Form
from editrank.known.loading import load_benchmark
from editrank.media.inputs import Media, Medium
from editrank.pipeline import pixel_check
from editrank.pipeline.model import FailureCount, Model, model_named, sentence
from editrank.pipeline.pictures import same_words
from editrank.pipeline.triplets import Triplet, benchmark_triplets, table_triplets
from editrank.pipeline.verified_files import WRITES, Verified, write_verified
from editrank.pipeline.work import Journal, Result, Shard, Work, batches
from editrank.progress import Progress, stage_bars

IS_CHANGED = Blank(
    "is_changed",
    "Was anything really edited between the two pictures, beyond size, noise or compression?",
    is_yes_or_no=True,
)
_OPENING = ("The first picture is an original.", "The second is what an image editor made of it.")
_CAPTIONS = (
    Blank("source_caption", "Describe the first picture in one short sentence."),
    Blank("output_caption", "Describe the second picture in one short sentence."),
)
_YES_OR_NO = {"true": True, "yes": True, "false": False, "no": False}
_PIXEL_REASONS = {
    "copy": "The output is a copy of its source, but for size and compression.",
    "blank": "The output is a single colour.",
}


def verify(
    outputs: str | os.PathLike[str],
    out: str | os.PathLike[str],
    model: str | Model,
    *,
    benchmark: Benchmark | str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    judge: Judge | str | None = None,
    at_least: Mapping[str, float] | None = None,
    shard: str = "0/1",
    settings: Mapping[str, object] | None = None,
    progress: bool = True,
) -> Verified:
    """Check edits with a model, and write `triplets.jsonl`, the kept triplets as Parquet, and a report to `out`.

    `outputs` holds the outputs for `benchmark`. Without a benchmark it is a table with the columns `source`,
    `instruction` and `output`. `columns` maps other names, and `encoding` is for a table that is not UTF-8. With a
    benchmark, both are for its table of cases. With a `judge`, a triplet must also reach the scores in `at_least`, such
    as {"strict": 3}. `settings` are the model's. Call it again to go on after an interruption, or to retry failures.
    """
    require_full_install("Verifying", "pyarrow")
    path = Path(outputs).expanduser()
    folder = Path(out).expanduser()
    if any(path.resolve().is_relative_to((folder / name).resolve()) for name in WRITES):
        raise InputError(f"{path} would be replaced by the results. Choose another folder for them.")
    if isinstance(benchmark, str | os.PathLike):
        benchmark = load_benchmark(benchmark, columns=columns, encoding=encoding)
    elif benchmark is not None and (columns or encoding):
        raise InputError(f"{benchmark.name} is loaded already. Give the columns and the encoding to load_benchmark.")

    with stage_bars(progress) as show, ExitStack() as stack:
        own_shard = Shard.parse(shard)
        verifier = model_named(model, settings, show)
        thresholds = _thresholds(judge, at_least or {})
        if benchmark is None:
            triplets = table_triplets(path, columns or {}, encoding)
        else:
            triplets = stack.enter_context(benchmark_triplets(path, benchmark, show))

        scoring = [thresholds.judge.fingerprint, thresholds.lowest] if thresholds else None
        run_settings = [verifier.identity, scoring, path.name, columns, pixel_check.LIMITS]
        work = Work(folder, "verify", run_settings, own_shard, WRITES)

        with work.journal() as journal:
            checker = _Checker(verifier, thresholds, work, journal)
            work.write_results(checker.results(own_shard.share_of(triplets()), show))

        with work.joining() as results:
            if results is None:
                return Verified(folder, complete=False)
            return write_verified(folder, triplets(), results, verifier.name, show)


@dataclass(frozen=True)
class _Thresholds:
    judge: Judge
    #: By "overall", "strict" or a dimension's key.
    lowest: dict[str, float]

    def shortfall(self, values: Mapping[str, float]) -> str:
        """Name the first score that is too low."""
        for key, lowest in self.lowest.items():
            if key not in values:
                raise InputError(f"{self.judge.name} gives '{key}' only to special cases, and never to a triplet.")
            if values[key] < lowest:
                return f"{self.judge.name} gives {key} {values[key]:.2f}, which is below {lowest:g}."
        return ""


def _thresholds(judge: Judge | str | None, at_least: Mapping[str, float]) -> _Thresholds | None:
    if judge is None and not at_least:
        return None
    if judge is None or not at_least:
        raise InputError("A judge and its lowest scores go together, such as the judge lite with strict=3.")

    loaded = load_judge(judge) if isinstance(judge, str) else judge
    scale = loaded.protocol.scale
    known_keys = ("overall", "strict", *loaded.protocol.keys)
    for key, lowest in at_least.items():
        if not isinstance(lowest, Real) or not scale.low <= float(lowest) <= scale.high:
            raise InputError(f"The lowest '{key}' must be a number from {scale.low} to {scale.high}, not {lowest!r}.")
        if key not in known_keys:
            raise InputError(f"{loaded.name} has no score '{key}'. It has: {', '.join(known_keys)}.")
    return _Thresholds(loaded, {key: float(value) for key, value in at_least.items()})


@dataclass
class _Candidate:
    """A triplet whose files could be opened, with its result so far."""

    result: Result
    source: Media
    output: Media

    def key(self, *more: object) -> str:
        return digest([self.source.sha256, self.output.sha256, *more])


class _Checker:
    """Takes each triplet through the stages. A result is kept only if no stage has set its `lost_at`."""

    def __init__(self, model: Model, thresholds: _Thresholds | None, work: Work, journal: Journal) -> None:
        self._model = work.watching(model)
        self._thresholds = thresholds
        self._work = work
        self._journal = journal
        self._failures = FailureCount()

    def results(self, triplets: Iterable[Triplet], progress: Progress) -> Iterator[Result]:
        done = 0
        for batch in batches(triplets, self._model.batch_size):
            results = [_new_result(triplet) for triplet in batch]
            looked_at = [self._look(triplet, result) for triplet, result in zip(batch, results, strict=True)]
            candidates = [candidate for candidate in looked_at if candidate]

            self._ask_model(_still_in(candidates))
            if self._thresholds:
                self._ask_judge(self._thresholds, _still_in(candidates))

            for result in results:
                yield result | {"kept": result["is_changed"] is True and not result["lost_at"]}
            done += len(batch)
            progress("Verifying", done, 0)

    def _look(self, triplet: Triplet, result: Result) -> _Candidate | None:
        """Read the pictures, and apply the pixel check."""
        try:
            candidate = _Candidate(result, *triplet.read())
            key = candidate.key(pixel_check.LIMITS)
            fault = self._journal.get(key)
            if fault is None:
                fault = pixel_check.pixel_fault(candidate.source.load(), candidate.output.load())
                if fault and pixel_check.transparency_differs(candidate.source.content(), candidate.output.content()):
                    fault = ""
                self._journal.put(key, fault)
        except RefusalError as error:
            result |= {"lost_at": "unreadable", "reason": str(error)}
            return None

        result["pictures"] = candidate.key()[:16]
        if fault:
            result |= {"lost_at": fault, "reason": _PIXEL_REASONS[fault], "is_changed": fault != "copy"}
        return candidate

    def _ask_model(self, candidates: Sequence[_Candidate]) -> None:
        model = self._model
        waiting = []
        for candidate in candidates:
            key = candidate.key(model.identity, candidate.result["instruction"])
            if stored := self._journal.get(key):
                _apply_verification(candidate.result, stored)
            else:
                waiting.append((key, candidate))
        if not waiting:
            return

        forms = [
            verification_form(one.source, one.output, one.result["instruction"], with_difference=model.reads_difference)
            for _, one in waiting
        ]
        verifications = [read_verification(reply) for reply in model.fill(forms)]

        for (key, candidate), verification in zip(waiting, verifications, strict=True):
            if isinstance(verification, Failed):
                candidate.result |= {"lost_at": "failed", "reason": verification.reason}
            else:
                self._journal.put(key, asdict(verification))
                _apply_verification(candidate.result, asdict(verification))
        for verification in verifications:
            self._failures.note(model, verification)

    def _ask_judge(self, thresholds: _Thresholds, candidates: Sequence[_Candidate]) -> None:
        """The judge gets the recaption, since that is what a model would be trained on."""
        judge = thresholds.judge
        keys = [one.key(judge.fingerprint, one.result["recaption"]) for one in candidates]
        waiting = [(key, one) for key, one in zip(keys, candidates, strict=True) if self._journal.get(key) is None]

        edits = [(one.source, one.output, one.result["recaption"]) for _, one in waiting]
        judged = judge.score_many(edits, on_failure="mark") if edits else []
        if judged and judge.served_by:
            self._work.check_served_by(judge.name, judge.fingerprint, [judge.served_by])

        for (key, candidate), score in zip(waiting, judged, strict=True):
            if isinstance(score, Failed):
                candidate.result |= {"lost_at": "failed", "reason": score.reason}
            else:
                self._journal.put(key, {"overall": score.overall, "strict": score.strict, **score.dimensions})

        for key, candidate in zip(keys, candidates, strict=True):
            values = self._journal.get(key) or {}
            candidate.result["scores"] = values
            if values and (shortfall := thresholds.shortfall(values)):
                candidate.result |= {"lost_at": "low_score", "reason": shortfall}


def _new_result(triplet: Triplet) -> Result:
    result: Result = {"id": triplet.id, "model": triplet.model, "category": triplet.category, "path": triplet.path}
    result |= {"is_changed": None, "kept": False, "lost_at": "", "reason": ""}
    return result | {"instruction": triplet.instruction, "recaption": "", "source_caption": "", "output_caption": ""}


def _still_in(candidates: Iterable[_Candidate]) -> list[_Candidate]:
    return [candidate for candidate in candidates if not candidate.result["lost_at"]]


def _apply_verification(result: Result, verification: Mapping[str, object]) -> None:
    result |= verification
    if not verification["is_changed"]:
        result |= {"lost_at": "unchanged", "reason": "The verifier finds no real edit."}


@dataclass(frozen=True)
class Verification:
    is_changed: bool
    #: The instruction that was really carried out. It is empty if nothing changed.
    recaption: str
    source_caption: str
    output_caption: str


def recaption_blank(instruction: str) -> Blank:
    return Blank(
        "recaption",
        f"The editor was told: {instruction}\n"
        "It may have done something else. Write the one command that turns the first picture into the second.",
    )


def verification_form(source: Medium, output: Medium, instruction: str, *, with_difference: bool = False) -> Form:
    opening = " ".join(_OPENING)
    closing = "Go by the pictures, and not by what the editor was told. If nothing changed, leave the recaption empty."
    pictures = (source, _at_size_of(source, output) if with_difference else output)
    return Form(pictures, opening, (*_CAPTIONS, IS_CHANGED, recaption_blank(instruction)), closing, with_difference)


def _at_size_of(source: Medium, output: Medium) -> Medium:
    """Features can be subtracted only if both pictures have as many."""

    def load() -> Image.Image:
        return output.load().resize(source.load().size, Image.Resampling.BICUBIC)

    return Medium(digest([output.sha256, source.sha256]), load)


def read_verification(answers: Answers | Failed) -> Verification | Failed:
    """A reply must say plainly whether there is an edit, and describe one that it finds."""
    if isinstance(answers, Failed):
        return answers

    is_changed = _YES_OR_NO.get(str(answers.get("is_changed")).strip().lower())
    if is_changed is None:
        return Failed("The reply does not say whether anything changed.")

    recaption = sentence(answers.get("recaption")) if is_changed else ""
    repeats_prompt = any(same_words(recaption, words) for words in _OPENING)
    if is_changed and (not recaption or repeats_prompt):
        return Failed("The reply finds an edit, and does not describe it.")

    source_caption, output_caption = (sentence(answers.get(blank.key)) for blank in _CAPTIONS)
    return Verification(is_changed, recaption, source_caption, output_caption)
