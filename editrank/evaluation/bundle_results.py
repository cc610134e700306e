"""Scoring the outputs of several models that lie in a folder or an archive, as `editrank score` does.

Each run of a model first gets a `Result` whose answered cases are "pending". `judge_results` then scores those.
"""

import hashlib
import io
import logging
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

from editrank.cases.benchmark import Benchmark, Case
from editrank.errors import RefusalError
from editrank.evaluation.edits import Edit
from editrank.evaluation.judge import Judge
from editrank.judges.base import Bill, Failed, JudgeUnavailableError, Outcome, Unreadable
from editrank.judges.drift import ROUNDS
from editrank.judges.endpoint import EndpointSpec
from editrank.judges.endpoint.estimate import estimate
from editrank.judges.scoring import CountProgress
from editrank.judges.verdicts import VerdictStore
from editrank.media.facts import Kind
from editrank.media.inputs import Media, Medium, file_media
from editrank.outputs.attempts import CaseFacts, find_facts
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import Match, ModelReport, Problem, Report
from editrank.protocols.base import Protocol
from editrank.results.case_result import CaseResult
from editrank.results.result import Result, cases_to_score
from editrank.results.seeds import join_runs

logger = logging.getLogger(__name__)

BASELINE_NAME = "Unchanged source"
#: A backend decodes in several threads, and they must take turns because an open archive has one read position.
_READING = threading.Lock()


@dataclass(frozen=True)
class Estimate:
    """The calls that judging would take and, for an endpoint, their cost. A local judge has only the two counts."""

    #: The number of questions that the judge would be asked.
    calls: int
    #: The number of questions whose verdicts are stored, and so cost nothing.
    stored: int
    #: The model that the endpoint is asked for.
    model: str | None = None
    likely: Bill | None = None
    #: The bill if every reply were as long as its limit allows.
    highest: Bill | None = None
    #: In dollars for a million tokens, in and out. None where no price is known.
    prices: tuple[float, float] | None = None
    #: The further calls that check the judge for drift. Both bills include them.
    check_calls: int = 0


def score_bundle(
    bundle: Bundle,
    report: Report,
    benchmark: Benchmark,
    judge: Judge,
    store: VerdictStore,
    progress: CountProgress,
    *,
    baseline: bool,
) -> tuple[list[Result], Result | None]:
    """Score every model in the report, and the unchanged source if `baseline` is set.

    No output is copied, so the results' pictures can be read only while the bundle is open. Verdicts are stored as
    they come, so a second call goes on where the first one stopped.
    """
    pending = pending_results(bundle, report, benchmark, judge, baseline=baseline)
    try:
        results = judge_results(pending, judge, store, progress)
    except JudgeUnavailableError as error:
        if not baseline:
            raise
        # The models' own verdicts may all be stored, and then their scores need no judge. If not, this raises again.
        results = judge_results(pending[:-1], judge, store, progress)
        logger.warning("The unchanged source is left out. %s", error)
        return join_models(report, results), None

    unchanged = results.pop() if baseline else None
    return join_models(report, results), unchanged


def join_models(report: Report, runs: Sequence[Result]) -> list[Result]:
    """Join the results of each model's runs. `runs` has one for each of `report.models`, in their order."""
    result_of = {id(model): run for model, run in zip(report.models, runs, strict=True)}
    return [
        join_runs([result_of[id(run)] for run in of_model], of_model[0].model_name)
        for of_model in report.runs_by_model()
    ]


def unfinished_runs(results: Sequence[Result]) -> list[str]:
    """A sentence for each run that lacks, for no recorded cause, outputs which another run of its model has."""
    sentences = []
    for result in results:
        answered = [case for case in result.cases if any(run.outputs for run in case.runs)]
        for index, run in enumerate(result.runs):
            if count := sum(case.runs[index].status_in_words == "missing" for case in answered):
                sentences.append(
                    f"The run {run.name} is unfinished: it lacks {count:,} of the outputs that other runs of "
                    f"{result.name} have. Those get the lowest score, which lowers the model's mean."
                )
    return sentences


def estimate_bundle(
    bundle: Bundle, report: Report, benchmark: Benchmark, judge: Judge, store: VerdictStore, *, baseline: bool
) -> Estimate:
    """Estimate what `score_bundle` would cost. No judge is loaded or called."""
    pending = pending_results(bundle, report, benchmark, judge, baseline=baseline)
    work = judge.workload(edits_in(pending), store)
    waiting = list(work.waiting().values())
    stored = len(work.keys) - len(waiting)

    spec = judge.spec
    if not isinstance(spec, EndpointSpec):
        return Estimate(len(waiting), stored)

    sizes: dict[str, tuple[int, int]] = {}
    for model in report.models:
        sizes |= {match.sha256: (match.width, match.height) for match in model.matched}

    def size_of(medium: Medium) -> tuple[int, int]:
        if medium.sha256 not in sizes:
            sizes[medium.sha256] = medium.load().size
        return sizes[medium.sha256]

    method = spec.method(judge.protocol)
    prices = method.prices if any(method.prices) else None

    likely, highest = estimate(method, waiting, size_of)

    # A sentinel costs about as much as any other request. At worst, each check takes all of its rounds.
    asked = [request for request in waiting if not request.question.metric]
    check_calls = judge.drift_check_calls(len(asked))
    likely_checks, highest_checks = estimate(method, list(islice(cycle(asked), check_calls)), size_of)
    likely += likely_checks
    highest = sum([highest_checks] * ROUNDS, highest)
    return Estimate(len(waiting), stored, method.model, likely, highest, prices, check_calls)


def judge_results(
    results: Sequence[Result], judge: Judge, store: VerdictStore, progress: CountProgress
) -> list[Result]:
    """Return the results with their pending cases judged. All go to the judge at once, so that it loads only once."""
    outcomes = iter(judge.outcomes_of(edits_in(results), store, progress))

    judged = []
    for result in results:
        cases = [_judged(case, next(outcomes)) if case.status == "pending" else case for case in result.cases]
        in_doubt = judge.count_in_doubt(edits_in([result]))
        judged.append(replace(result, cases=cases, served_by=store.served_by, cases_in_doubt=in_doubt))
        if in_doubt:
            logger.warning("%s", judged[-1].drift_warning)
    return judged


def edits_in(results: Sequence[Result]) -> list[Edit]:
    edits = []
    for result in results:
        for answer in result.cases:
            if answer.status == "pending":
                case = answer.case
                edits.append(Edit(case.instruction, case.fields, case.source, tuple(answer.outputs), case.media))
    return edits


def _judged(pending: CaseResult, outcome: Outcome) -> CaseResult:
    if isinstance(outcome, Unreadable):
        pending.case.source.load()  # An unreadable source is the benchmark's fault, and must not cost the model.
        floor = CaseResult.of(pending.protocol, pending.case, "unreadable").scores
        return replace(pending, status="unreadable", scores=floor, outputs=(), note=outcome.reason)
    if isinstance(outcome, Failed):
        return replace(pending, status="failed", note=outcome.reason)
    return replace(pending, status="ok", scores=outcome.scores, reasons=outcome.reasons)


def pending_results(
    bundle: Bundle, report: Report, benchmark: Benchmark, judge: Judge, *, baseline: bool
) -> list[Result]:
    """A result for each of `report.models`. With `baseline`, a last one has each source as its own output."""
    if benchmark.has_references and not judge.sees_pictures:
        raise RefusalError(f"The judge {judge.name} cannot see the reference pictures of {benchmark.name}.")

    scored = cases_to_score(benchmark)

    results = []
    for model in report.models:
        answers = answers_of(bundle, model, scored, judge.protocol)
        results.append(Result(model.name, scored, judge.facts, answers, seed=model.seed if model.seeded else None))
    if baseline:
        cases = [
            CaseResult.of(judge.protocol, case, "pending", outputs=(case.source,) * len(case.slots)) for case in scored
        ]
        results.append(Result(BASELINE_NAME, scored, judge.facts, cases))
    return results


def answers_of(bundle: Bundle, model: ModelReport, benchmark: Benchmark, protocol: Protocol) -> list[CaseResult]:
    """What a model has in a checked bundle for each case. A case is pending only if it is answered in full."""
    matches: dict[Case, dict[str, Match]] = defaultdict(dict)
    for match in model.matched:
        matches[benchmark.all_cases[match.target.case]][match.target.slot] = match

    problems: dict[Case, list[Problem]] = defaultdict(list)
    for problem in model.problems:
        if problem.target:
            problems[benchmark.all_cases[problem.target.case]].append(problem)

    answers = []
    for case in benchmark:
        if len(matches[case]) == len(case.slots):
            files = [matches[case][slot] for slot in case.slots]
            outputs = tuple(_media_of(bundle, match, benchmark.protocol.medium) for match in files)
            answers.append(CaseResult.of(protocol, case, "pending", outputs=outputs, path=files[0].path))
        elif problems[case]:
            note = " ".join(f"{problem.path} {problem.reason}." for problem in problems[case])
            answers.append(CaseResult.of(protocol, case, "unreadable", note=note, path=problems[case][-1].path))
        else:
            answers.append(CaseResult.of(protocol, case, "missing"))

    facts = {benchmark.all_cases[index]: known for index, known in find_facts(bundle, model).items()}
    return [_with_facts(answer, facts.get(answer.case, CaseFacts())) for answer in answers]


def _with_facts(answer: CaseResult, facts: CaseFacts) -> CaseResult:
    note = answer.note or facts.note
    return replace(answer, cause=facts.cause, seconds=facts.seconds, cost=facts.cost, usage=facts.usage, note=note)


def _media_of(bundle: Bundle, match: Match, kind: Kind) -> Media:
    """An output that is read when it is needed. It must still have the check's hash, which names its verdict."""

    def read() -> io.BytesIO:
        with _READING, bundle.members[match.member].open() as stream:
            content = stream.read(match.size + 1)

        if hashlib.sha256(content).hexdigest() != match.sha256:
            raise RefusalError(f"{match.path} changed while it was being read. Try again.")
        return io.BytesIO(content)

    return file_media(read, match.path, kind, match.sha256)
