"""Scoring the outputs of several models that lie in a folder or an archive, as `editrank score` does."""

import hashlib
import io
import logging
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from editrank.cases.benchmark import Benchmark, Case
from editrank.errors import RefusalError
from editrank.evaluation.edits import Edit
from editrank.evaluation.judge import Judge
from editrank.judges.base import Bill, Failed, JudgeFacts, JudgeUnavailableError, Outcome, Unreadable
from editrank.judges.endpoint import EndpointSpec
from editrank.judges.endpoint.estimate import estimate
from editrank.judges.scoring import CountProgress
from editrank.judges.verdicts import VerdictStore
from editrank.media.inputs import Medium, file_media
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import Match, ModelReport, Report
from editrank.protocols.base import Protocol
from editrank.results.case_result import CaseResult
from editrank.results.result import Result, cases_to_score

logger = logging.getLogger(__name__)

BASELINE_NAME = "Unchanged source"
#: Names an output by its model and its case. The baseline's model is None.
OutputName = tuple[str | None, Case]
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
    if benchmark.has_references and not judge.sees_pictures:
        raise RefusalError(f"The judge {judge.name} cannot see the reference pictures of {benchmark.name}.")

    edits = BundleEdits(bundle, report, benchmark, baseline=baseline)
    try:
        outcomes = judge.outcomes_of(edits.all_edits, store, progress)
    except JudgeUnavailableError as error:
        if not baseline:
            raise
        # The models' own verdicts may all be stored, and then their scores need no judge. If not, this raises again.
        results = score_bundle(bundle, report, benchmark, judge, store, progress, baseline=False)
        logger.warning("The unchanged source is left out. %s", error)
        return results

    return edits.results(judge.facts, outcomes)


def estimate_bundle(
    bundle: Bundle, report: Report, benchmark: Benchmark, judge: Judge, store: VerdictStore, *, baseline: bool
) -> Estimate:
    """Estimate what `score_bundle` would cost. No judge is loaded or called."""
    work = judge.workload(BundleEdits(bundle, report, benchmark, baseline=baseline).all_edits, store)
    waiting = list(work.waiting().values())
    stored = len(work.requests) - len(waiting)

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
    likely, highest = estimate(method, waiting, size_of)
    prices = method.prices if any(method.prices) else None
    return Estimate(len(waiting), stored, method.model, likely, highest, prices)


def judged_case(protocol: Protocol, case: Case, edit: Edit, outcome: Outcome, path: str) -> CaseResult:
    """Make the result of a case whose output, in the file `path`, has been with the judge."""
    if isinstance(outcome, Unreadable):
        case.source.load()  # An unreadable source is the benchmark's fault, and must not cost the model.
        return CaseResult.of(protocol, case, "unreadable", note=outcome.reason, path=path)
    if isinstance(outcome, Failed):
        return CaseResult.of(protocol, case, "failed", note=outcome.reason, path=path, outputs=edit.outputs)
    return CaseResult.of(protocol, case, "ok", outcome.scores, path=path, outputs=edit.outputs)


class BundleEdits:
    """The edits in an open bundle that intake has checked. With `baseline`, each source is an edit of itself too."""

    def __init__(self, bundle: Bundle, report: Report, benchmark: Benchmark, *, baseline: bool) -> None:
        self._bundle = bundle
        self._report = report
        self._benchmark = cases_to_score(benchmark)
        self._has_baseline = baseline
        self._edits: dict[OutputName, Edit] = {}
        self._paths: dict[OutputName, str] = {}

        for model in report.models:
            self._add_model(model)
        if baseline:
            for case in self._benchmark:
                outputs = (case.source,) * len(case.slots)
                self._edits[None, case] = Edit(case.instruction, case.fields, case.source, outputs, case.media)

    @property
    def all_edits(self) -> list[Edit]:
        return list(self._edits.values())

    def edit_of(self, model: str, case: Case) -> Edit | None:
        """It is None unless the model has answered the case in full."""
        return self._edits.get((model, case))

    def results(self, judge: JudgeFacts, outcomes: Sequence[Outcome]) -> tuple[list[Result], Result | None]:
        """Return each model's result and the baseline's, given the outcome of each of `all_edits`."""
        outcome_by_name = dict(zip(self._edits, outcomes, strict=True))

        def result_of(model: str | None, problems: Mapping[Case, str]) -> Result:
            cases = []
            for case in self._benchmark:
                name = (model, case)
                path = self._paths.get(name, "")
                if name in self._edits:
                    cases.append(judged_case(judge.protocol, case, self._edits[name], outcome_by_name[name], path))
                elif case in problems:
                    cases.append(CaseResult.of(judge.protocol, case, "unreadable", note=problems[case], path=path))
                else:
                    cases.append(CaseResult.of(judge.protocol, case, "missing"))
            return Result(model or BASELINE_NAME, self._benchmark, judge, cases)

        results = [result_of(model.name, self.problems_of(model)) for model in self._report.models]
        return results, result_of(None, {}) if self._has_baseline else None

    def _add_model(self, model: ModelReport) -> None:
        """Add an edit for each case that the model has answered in full."""
        all_cases = self._benchmark.all_cases
        kind = self._benchmark.protocol.medium

        for problem in model.problems:
            if problem.target:
                self._paths[model.name, all_cases[problem.target.case]] = problem.path

        matches_by_case: dict[Case, dict[str, Match]] = defaultdict(dict)
        for match in model.matched:
            matches_by_case[all_cases[match.target.case]][match.target.slot] = match

        for case, by_slot in matches_by_case.items():
            if case.hidden or len(by_slot) < len(case.slots):
                continue
            matches = [by_slot[slot] for slot in case.slots]
            outputs = [file_media(partial(self._read, match), match.path, kind, match.sha256) for match in matches]
            self._edits[model.name, case] = Edit(case.instruction, case.fields, case.source, tuple(outputs), case.media)
            self._paths[model.name, case] = matches[0].path

    def problems_of(self, model: ModelReport) -> dict[Case, str]:
        notes: dict[Case, list[str]] = defaultdict(list)
        for problem in model.problems:
            if problem.target:
                notes[self._benchmark.all_cases[problem.target.case]].append(f"{problem.path} {problem.reason}.")
        return {case: " ".join(sentences) for case, sentences in notes.items()}

    def _read(self, match: Match) -> io.BytesIO:
        """Read an output into memory. It must still have the hash that the check found, which names its verdict."""
        with _READING, self._bundle.members[match.member].open() as stream:
            content = stream.read(match.size + 1)

        if hashlib.sha256(content).hexdigest() != match.sha256:
            raise RefusalError(f"{match.path} changed while it was being read. Try again.")
        return io.BytesIO(content)
