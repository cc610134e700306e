"""The two steps of a check: a quick look at the paths, then a full decode of every matched file."""

import re
from collections.abc import Callable
from dataclasses import replace

from benchmarks.errors import RefusalError
from benchmarks.languages import language_name
from benchmarks.media.decode import UnreadableError
from benchmarks.media.sandbox import Sandbox
from leaderboard.intake.expected import Expected
from leaderboard.intake.flags import unlike_source
from leaderboard.intake.limits import Limits
from leaderboard.intake.lists import read_listing
from leaderboard.intake.matching import match_paths
from leaderboard.intake.members import Bundle
from leaderboard.intake.report import Problem, Report


class NothingToJudgeError(RefusalError):
    def __init__(self, message: str, report: Report) -> None:
        examples = "".join(f"\n{problem.path} {problem.reason}." for problem in report.all_problems()[:5])
        super().__init__(message + examples)
        self.report = report


def match_bundle(bundle: Bundle, expected: Expected, limits: Limits) -> Report:
    """Decodes nothing, so it is quick enough for a web request."""
    if not bundle.members:
        noun = expected.kind.noun
        raise RefusalError(f"{bundle.name} is empty. It should hold {noun}s at paths such as {expected.example}.")
    paths, listing = [member.path for member in bundle.members], read_listing(bundle.members, expected.kind)
    report = match_paths(paths, expected, re.sub(r"\.zip$", "", bundle.name, flags=re.I), listing)
    if not report.models:
        raise NothingToJudgeError(_why_nothing(bundle.name, expected, report), report)
    if (count := len({model.name for model in report.models})) > limits.models:
        raise RefusalError(f"{bundle.name} holds {count} models; the limit is {limits.models}.")
    return report


def _why_nothing(name: str, expected: Expected, report: Report) -> str:
    if report.settled:
        return f"{name} holds only outputs that the entry has already. It lacks ones such as {expected.example}."
    if report.other_languages:
        found = " and ".join(map(language_name, report.other_languages))
        return f"The outputs in {name} are for cases in {found}, and these are in {language_name(expected.language)}."
    return f"No file in {name} matches a case. Paths should look like {expected.example}."


def check_bundle(
    bundle: Bundle,
    expected: Expected,
    limits: Limits,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    report = match_bundle(bundle, expected, limits)
    done, total = 0, sum(len(model.matched) for model in report.models)
    with Sandbox(expected.kind) as sandbox:
        for model in report.models:
            candidates, model.matched = model.matched, []
            for match in candidates:
                try:
                    with bundle.members[match.member].open() as stream:
                        facts = sandbox.examine(stream)
                    warning = unlike_source(facts, expected.sources.get(match.target.case))
                    model.matched.append(replace(match, sha256=facts.sha256, warning=warning))
                except UnreadableError as error:
                    model.problems.append(Problem(match.path, str(error), match.target))
                progress(done := done + 1, total)
    if not any(model.matched for model in report.models):
        raise NothingToJudgeError(f"No output in {bundle.name} can be used.", report)
    return report
