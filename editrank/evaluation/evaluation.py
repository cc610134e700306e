"""Evaluating a model on a benchmark: make its outputs, have them judged, and add up the scores."""

import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from editrank.cases.benchmark import Benchmark, Case
from editrank.errors import InputError
from editrank.evaluation import score_cache
from editrank.evaluation.editors.base import EditFunction
from editrank.evaluation.editors.function import GivenFunction, defaults_of
from editrank.evaluation.edits import Edit
from editrank.evaluation.generating import OutputFolder
from editrank.evaluation.judge import Judge
from editrank.evaluation.judge_sources import load_judge_for
from editrank.hub import Progress
from editrank.judges import default_judge
from editrank.judges.base import Failed, Unreadable
from editrank.known.loading import load_benchmark
from editrank.media.inputs import as_media
from editrank.progress import stage_bars
from editrank.results.result import CaseResult, Result, cases_to_score

logger = logging.getLogger(__name__)

#: How many edits are judged between two saves of their scores.
_EDITS_A_STEP = 32


def evaluate(
    edit: EditFunction,
    benchmark: Benchmark | str | os.PathLike[str],
    judge: Judge | str | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    name: str | None = None,
    limit: int | None = None,
    categories: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Result:
    """Call `edit(image, instruction)` on each case, and judge what it returns.

    The outputs and their scores are saved below `out`. A second call goes on from there if `edit` makes a few of them
    again exactly, and is otherwise refused. `resume=True` keeps them without that check, and `overwrite=True` deletes
    them. If `edit` raises, the case is recorded and gets the lowest score.

    A case's `references` and `mask` are passed under those names. Each turn gets the output of the one before.

    `name` is the model's, by default that of the folder `out`. `limit` takes a sample that covers the categories.
    `settings`, such as the seed, are recorded for the entry. Without a `judge`, the default for this machine is used.
    """
    if not callable(edit):
        raise InputError(f"edit must be a function of a picture and an instruction, not a {type(edit).__name__}.")
    if resume and out is None:
        raise InputError("resume=True needs the folder `out` of the run that is to go on.")
    _warn_of_unpassed_settings(edit, settings or {})
    if not isinstance(benchmark, Benchmark):
        benchmark = load_benchmark(benchmark)
    benchmark = benchmark.part([categories] if isinstance(categories, str) else categories, limit)
    scored = cases_to_score(benchmark)
    judge = _judge_for(scored, judge)
    for case in scored:
        judge.check_pictures(case.fields, case.details)

    scratch = None
    if out is None:
        scratch = tempfile.TemporaryDirectory(prefix="editrank-")
        out = Path(scratch.name, "model")
    out = Path(out).expanduser().resolve()
    outputs = OutputFolder(out, name or out.name, benchmark, GivenFunction(edit, dict(settings or {})))

    with outputs.locked(), stage_bars(progress) as show:
        outputs.generate(show, resume=resume, overwrite=overwrite)
        cache = score_cache.ScoreCache(outputs.folder / score_cache.FILE_NAME, judge)
        cases = _judge_outputs(scored.cases, outputs, judge, cache, show)

    result = Result(outputs.name, scored, judge.facts, cases, outputs.folder, scratch, cache.served_by)
    if result.failures:
        first_reason = result.failures[0].note
        logger.warning(
            "%s failed on %s cases, so there are no totals. %s", judge.name, len(result.failures), first_reason
        )
    return result


def _warn_of_unpassed_settings(edit: EditFunction, settings: Mapping[str, Any]) -> None:
    for name, default in defaults_of(edit).items():
        if name in settings and str(settings[name]) != str(default):
            message = "settings only describes the run, so edit gets %s=%r and not %r. Use functools.partial."
            logger.warning(message, name, default, settings[name])


def _judge_for(benchmark: Benchmark, judge: Judge | str | None) -> Judge:
    """Load the judge if need be, under the benchmark's protocol where it can take that."""
    wanted = benchmark.protocol
    if not isinstance(judge, Judge):
        judge = load_judge_for(judge or default_judge(wanted, with_references=benchmark.has_references), wanted)

    judge = judge.for_benchmark(wanted)
    if judge.protocol == wanted:
        return judge

    if not benchmark.can_be_scored_under(judge.protocol):
        raise InputError(
            f"{judge.name} scores under {judge.protocol.key}, which cannot judge {benchmark.name}'s cases."
        )

    used = judge.protocol.key if judge.protocol.key != wanted.key else f"another form of {wanted.key}"
    logger.warning(
        "%s scores under %s, and not under %s's own protocol, %s.", judge.name, used, benchmark.name, wanted.key
    )

    asked_keys = {key for case in benchmark for key in judge.protocol.keys_for(case.fields, case.details)}
    for key in judge.protocol.keys:
        if key not in asked_keys:
            logger.warning("No case of %s is scored on '%s'.", benchmark.name, key)
    return judge


def _judge_outputs(
    cases: Sequence[Case], outputs: OutputFolder, judge: Judge, cache: score_cache.ScoreCache, progress: Progress
) -> list[CaseResult]:
    protocol = judge.protocol

    results: dict[Case, CaseResult] = {}
    waiting: list[tuple[Case, Edit]] = []
    for case in cases:
        edit = _edit_of(case, outputs)
        if edit is None:
            results[case] = CaseResult.of(protocol, case, "missing", note=outputs.error(case))
        elif scores := cache.get(edit):
            results[case] = CaseResult.of(protocol, case, "ok", scores, **_files_of(case, edit, outputs))
        else:
            waiting.append((case, edit))

    for start in range(0, len(waiting), _EDITS_A_STEP):
        progress("Judging", len(results), len(cases))
        step = waiting[start : start + _EDITS_A_STEP]
        outcomes = judge.judge_edits([edit for _, edit in step])

        for (case, edit), outcome in zip(step, outcomes, strict=True):
            files = _files_of(case, edit, outputs)
            if isinstance(outcome, Unreadable):
                case.source.load()  # An unreadable source is the benchmark's fault, and must not cost the model.
                results[case] = CaseResult.of(protocol, case, "unreadable", note=outcome.reason, path=files["path"])
            elif isinstance(outcome, Failed):
                results[case] = CaseResult.of(protocol, case, "failed", note=outcome.reason, **files)
            else:
                cache.add(edit, outcome.on_board)
                results[case] = CaseResult.of(protocol, case, "ok", outcome.on_board, **files)

    return [results[case] for case in cases]


def _edit_of(case: Case, outputs: OutputFolder) -> Edit | None:
    paths = outputs.paths(case)
    if not all(path.exists() for path in paths):
        return None

    kind = outputs.benchmark.protocol.medium
    media = tuple(as_media(path, "The output", kind) for path in paths)
    return Edit(case.instruction, case.fields, case.source, media, case.media)


def _files_of(case: Case, edit: Edit, outputs: OutputFolder) -> dict[str, Any]:
    return {"path": str(outputs.paths(case)[0]), "outputs": edit.outputs}
