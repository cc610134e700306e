"""Scoring the outputs of several models that lie in a folder or an archive, as `editrank score` does."""

import hashlib
import io
import threading
from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from editrank.cases.benchmark import Benchmark, Case
from editrank.errors import RefusalError
from editrank.evaluation.edits import Edit
from editrank.judges.base import JudgeFacts, Request
from editrank.media.inputs import file_media
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import Match, ModelReport, Report
from editrank.results.result import CaseResult, Result, Status, cases_to_score

BASELINE_NAME = "Unchanged source"
#: Names an output by its model and its case. The baseline's model is None.
OutputName = tuple[str | None, Case]
#: A backend decodes in several threads, and they must take turns because an open archive has one read position.
_READING = threading.Lock()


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

    def edit_of(self, model: str, case: Case) -> Edit | None:
        """It is None unless the model has answered the case in full."""
        return self._edits.get((model, case))

    def requests(self, judge: JudgeFacts) -> dict[OutputName, list[Request]]:
        return {name: edit.requests(judge.protocol) for name, edit in self._edits.items()}

    def results(
        self, judge: JudgeFacts, scores: Mapping[OutputName, dict[str, float]], failures: Mapping[OutputName, str]
    ) -> tuple[list[Result], Result | None]:
        """Return each model's result and the baseline's, given the judge's answer to each edit."""

        def result_of(model: str | None, problems: Mapping[Case, str]) -> Result:
            cases = []
            for case in self._benchmark:
                name = (model, case)
                status = _status(name in scores, name in failures, case in problems)
                note = failures.get(name) or problems.get(case, "")
                outputs = self._edits[name].outputs if name in self._edits else ()
                path = self._paths.get(name, "")
                cases.append(
                    CaseResult.of(judge.protocol, case, status, scores.get(name), note=note, path=path, outputs=outputs)
                )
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


def _status(is_scored: bool, has_failed: bool, has_problem: bool) -> Status:
    if is_scored:
        return "ok"
    if has_failed:
        return "failed"
    return "unreadable" if has_problem else "missing"
