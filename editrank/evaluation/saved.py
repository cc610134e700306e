"""Saving results, and loading them again. The file is the JSON that `editrank score --json` prints.

It holds each case's scores, from which the totals and their resamples are worked out anew. It holds no picture.
"""

import json
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NoReturn

from pydantic import BaseModel, Field

from editrank.cases.benchmark import Benchmark, Case
from editrank.errors import InputError, RefusalError, writing_to
from editrank.evaluation.result_json import ranking_json
from editrank.evaluation.tables.scores import Name, Number, Scoring, read_printed, scoring_of
from editrank.judges.base import JudgeFacts
from editrank.outputs.run_facts import Cause
from editrank.protocols import definitions
from editrank.protocols.base import Protocol
from editrank.results.case_result import CaseResult
from editrank.results.ranking import rank_results
from editrank.results.result import Result
from editrank.results.scorecard import Scorecard
from editrank.results.seeds import join_runs


class _Group(BaseModel):
    """Cases that count in the same categories and subsets."""

    leaf: str
    parent: str
    #: The keys of the flags that put them in subsets.
    flags: tuple[str, ...]
    hidden: bool
    names: list[str]


class _Definition(BaseModel):
    """How the cases' scores add up, and what tables say of the benchmark and the judge."""

    protocol: dict[str, Any]
    digest: str
    #: All of the benchmark's cases, of which only a part may have been scored.
    groups: list[_Group]
    hidden_count: int
    category_names: dict[str, str]
    published_as: str
    url: str
    judge_model: str
    judge_trust: str
    judge_description: dict[str, Any]


class _SavedCase(BaseModel):
    id: str
    category: str
    instruction: str
    status: Literal["ok", "missing", "unreadable", "failed"]
    scores: dict[str, Number]
    path: str | None
    reasons: dict[str, str]
    note: str | None = None
    cause: Cause | None = None
    seconds: Number | None = None
    cost: Number | None = None
    usage: dict[str, Any] | None = None


class _SavedRun(BaseModel):
    name: Name
    seed: int | None = None
    cases: list[_SavedCase] = Field(min_length=1)
    cases_in_doubt: int = 0


class _SavedModel(_SavedRun):
    runs: list[_SavedRun] | None = None


class _Saved(BaseModel):
    judge: str
    scoring: Scoring
    #: An earlier release did not write it.
    definition: _Definition | None = None
    models: list[_SavedModel]


class _LoadedResult(Result):
    """A result without its pictures."""

    def check_outputs_are_its_own(self) -> NoReturn:
        _refuse_pictures()


def _refuse_pictures() -> NoReturn:
    raise InputError(
        "A loaded result has scores, and no pictures. For a report or its ways to fail, give its outputs to "
        "score_outputs, which uses the stored verdicts again."
    )


def save_results(path: str | os.PathLike[str], *results: Result) -> Path:
    """Write results of one judge on the same cases, as `editrank score --json` prints them."""
    if isinstance(path, Result) or not all(isinstance(result, Result) for result in results):
        raise InputError('save_results takes a path and then results, as in save_results("main.json", result).')

    ranking = rank_results(results, caveats=[one.categories_warning for one in results[:1] if one.categories_warning])
    first = results[0]
    board = {
        "benchmark": first.benchmark.name,
        "version": None,
        "language": first.benchmark.language,
        "judge": first.judge.name,
        "fingerprint": first.judge.fingerprint,
    }
    saved = board | ranking_json(ranking, results, scoring_of(first)) | loading_json(first)

    path = Path(path).expanduser()
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(saved, indent=2, allow_nan=False) + "\n", encoding="utf-8")
    return path


def loading_json(result: Scorecard) -> dict[str, Any]:
    """The key of the JSON that lets `load_result` do without the benchmark and the judge."""
    benchmark = result.benchmark
    judge = result.judge

    names = defaultdict(list)
    for case in benchmark.all_cases:
        flags = tuple(subset.key for subset in result.protocol.subsets if case.fields.get(subset.key))
        names[case.leaf, case.parent, flags, case.hidden].append(case.name)

    definition = _Definition(
        protocol=json.loads(definitions.to_json(result.protocol)),
        digest=benchmark.find_digest(),
        groups=[
            _Group(leaf=leaf, parent=parent, flags=flags, hidden=hidden, names=members)
            for (leaf, parent, flags, hidden), members in names.items()
        ],
        hidden_count=benchmark.hidden_count,
        category_names=dict(benchmark.category_names),
        published_as=benchmark.published_as,
        url=benchmark.url,
        judge_model=judge.model,
        judge_trust=f"{judge.trust} {result.training_warning}".strip(),
        judge_description=dict(judge.description),
    )
    return {"definition": definition.model_dump()}


def load_result(path: str | os.PathLike[str], name: str | None = None) -> Result:
    """Load a result that `save_results` wrote, or that `editrank score --json` printed.

    `name` picks one of several models. The result ranks and compares like any other, but it has no pictures.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give it to score_outputs, which uses its stored verdicts again.")

    models = [(saved, model) for saved in read_printed(path, _Saved) for model in saved.models]
    chosen = [(saved, model) for saved, model in models if name in (None, model.name)]
    if len(chosen) != 1:
        fault = "holds several results, so name one" if chosen else f"has no model '{name}'"
        raise InputError(f"{path} {fault}. Its models are: {', '.join(model.name for _, model in models)}.")

    [(saved, model)] = chosen
    if saved.definition is None:
        raise InputError(f"{path} is from an earlier release. Run `score --json` again. Stored verdicts are reused.")
    try:
        runs = [_run_of(run, saved, saved.definition) for run in model.runs or [model]]
        return join_runs(runs, model.name)
    except RefusalError as error:
        raise InputError(f"{path} is damaged. {error}") from error


def _run_of(run: _SavedRun, saved: _Saved, definition: _Definition) -> Result:
    scoring = saved.scoring
    protocol = definitions.from_json(json.dumps(definition.protocol))
    judge = JudgeFacts(
        saved.judge,
        scoring.fingerprint,
        protocol,
        trust=definition.judge_trust,
        model=definition.judge_model,
        published_as=scoring.published_as,
        description=definition.judge_description,
    )

    cases = {name: _case_of(name, group) for group in definition.groups for name in group.names}
    answers = []
    for answer in run.cases:
        name = f"{answer.category}/{answer.id}"
        if name not in cases:
            raise InputError(f"{name} is none of its cases.")
        cases[name] = replace(cases[name], id=answer.id, category=answer.category, instruction=answer.instruction)
        answers.append(_answer_of(answer, cases[name], protocol))

    benchmark = Benchmark(
        scoring.benchmark,
        protocol,
        scoring.language,
        [answer.case for answer in answers],
        list(cases.values()),
        lambda: definition.digest,
        headline=scoring.headline,
        hidden_count=definition.hidden_count,
        title=scoring.title,
        category_names=definition.category_names,
        published_as=definition.published_as,
        url=definition.url,
    )
    return _LoadedResult(
        run.name,
        benchmark,
        judge,
        answers,
        served_by=scoring.served_by,
        cases_in_doubt=run.cases_in_doubt,
        seed=run.seed,
    )


def _case_of(name: str, group: _Group) -> Case:
    category, _, case_id = name.rpartition("/")
    flags = dict.fromkeys(group.flags, True)
    return Case(case_id, category, "", flags, group.leaf, group.parent, (), _refuse_pictures, hidden=group.hidden)


def _answer_of(saved: _SavedCase, case: Case, protocol: Protocol) -> CaseResult:
    if bool(saved.scores) == (saved.status == "failed") or saved.scores.keys() - set(protocol.keys):
        raise InputError(f"The scores of {case.name} do not fit its status or its protocol.")

    return CaseResult(
        protocol,
        case,
        saved.status,
        saved.scores,
        note=saved.note or "",
        path=saved.path or "",
        reasons=saved.reasons,
        cause=saved.cause or "",
        seconds=saved.seconds,
        cost=saved.cost,
        usage=saved.usage or {},
    )
