"""Evaluating a model on a benchmark: make its outputs, have them judged, and add up the scores."""

import logging
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from editrank.cases.benchmark import Benchmark, Case
from editrank.errors import InputError
from editrank.evaluation.bundle_results import judge_results
from editrank.evaluation.editors import EditFunction
from editrank.evaluation.editors.function import GivenFunction, defaults_of
from editrank.evaluation.generating import ModelRuns
from editrank.evaluation.judge import Judge
from editrank.evaluation.judge_sources import judge_for
from editrank.evaluation.making import Maker
from editrank.evaluation.run_folder import RunFolder
from editrank.judges import verdicts
from editrank.known.loading import load_benchmark
from editrank.media.inputs import as_media
from editrank.outputs.run_record import Price
from editrank.progress import stage_bars
from editrank.protocols.base import Protocol
from editrank.results.case_result import CaseResult
from editrank.results.result import Result, cases_to_score
from editrank.results.seeds import join_runs

logger = logging.getLogger(__name__)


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
    seeds: Iterable[int] | None = None,
    concurrency: int = 1,
    price: float | None = None,
    token_prices: Mapping[str, float] | None = None,
) -> Result:
    """Call `edit(image, instruction)` on each case, and judge what it returns.

    The outputs and their scores are saved below `out`. A second call goes on from there if `edit` makes a few of them
    again exactly, and is otherwise refused. `resume=True` keeps them without that check, and `overwrite=True` deletes
    them. If `edit` raises, the case is recorded and gets the lowest score.

    A case's `references` and `mask` are passed under those names. Each turn gets the output of the one before.

    `name` is the model's, by default that of the folder `out`. `limit` takes a sample that covers the categories.
    `settings`, such as the seed, are recorded for the entry. The default `judge` is that of `editrank score`.

    `seeds` makes one run for each, and the result is their mean. `edit` gets `seed` if it has such a parameter.
    `concurrency` calls `edit` on that many threads, which suits a function that calls a service. `price` is in US
    dollars for an edit, and `token_prices` are for a million of each count that `edit` gives to `report_usage`.
    """
    if not callable(edit):
        raise InputError(f"edit must be a function of a picture and an instruction, not a {type(edit).__name__}.")
    if resume and out is None:
        raise InputError("resume=True needs the folder `out` of the run that is to go on.")
    if seeds is not None and "seed" in (settings or {}):
        raise InputError("Each run records its own seed, so leave the seed out of settings.")
    if not isinstance(token_prices, Mapping | None):
        raise InputError("token_prices gives prices by a count's name, such as {'output_tokens': 40}.")
    whole_price = Price(price, dict(token_prices or {}))
    _warn_of_unpassed_settings(edit, settings or {})
    if not isinstance(benchmark, Benchmark):
        benchmark = load_benchmark(benchmark)
    benchmark = benchmark.part([categories] if isinstance(categories, str) else categories, limit)
    scored = cases_to_score(benchmark)

    scratch = None
    if out is None:
        scratch = tempfile.TemporaryDirectory(prefix="editrank-")
        out = Path(scratch.name, "model")
    out = Path(out).expanduser().resolve()
    maker = Maker(benchmark, GivenFunction(edit, dict(settings or {}), on_threads=concurrency != 1))
    model = ModelRuns(out, name or out.name, maker, seeds=seeds, concurrency=concurrency, price=whole_price)

    judge = judge_for(scored, judge)
    judge.load()
    for case in scored:
        judge.check_pictures(case.fields, case.details)

    with model.locked(), stage_bars(progress) as show:
        pending = []
        for run in model.generate(show, resume=resume, overwrite=overwrite):
            answers = [_answer_to(case, run, judge.protocol) for case in scored]
            seed = run.record.seed if run.record.seeded else None
            pending.append(Result(model.name, scored, judge.facts, answers, run.folder, scratch, seed=seed))

        is_hosted = judge.served_by is not None
        store = verdicts.VerdictFile(model.folder / verdicts.FILE_NAME, judge.facts, hosted=is_hosted)
        result = join_runs(judge_results(pending, judge, store, partial(show, "Judging")))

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


def _answer_to(case: Case, run: RunFolder, protocol: Protocol) -> CaseResult:
    facts = asdict(run.facts(case))
    if not run.is_made(case):
        return CaseResult.of(protocol, case, "missing", **facts)

    paths = run.paths(case)
    media = tuple(as_media(path, "The output", run.benchmark.protocol.medium) for path in paths)
    return CaseResult.of(protocol, case, "pending", outputs=media, path=str(paths[0]), **facts)
