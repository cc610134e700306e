"""The two steps of a check: a quick look at the paths, then a full decode of every matched file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from benchmarks.errors import RefusalError
from benchmarks.media.decode import UnreadableError
from benchmarks.media.sandbox import Sandbox
from leaderboard.intake.bundles import Bundle
from leaderboard.intake.limits import Limits
from leaderboard.intake.matching import match_paths
from leaderboard.intake.report import Problem, Report, Target


class NothingToJudgeError(RefusalError):
    def __init__(self, message: str, report: Report) -> None:
        examples = "".join(f"\n{problem.path} {problem.reason}." for problem in report.all_problems()[:5])
        super().__init__(message + examples)
        self.report = report


def match_bundle(bundle: Bundle, targets: Sequence[Target], limits: Limits) -> Report:
    """Decodes nothing, so it is quick enough for a web request."""
    layout = f"outputs/<MODEL>/images/{targets[0].category}/{targets[0].stem}.png"
    if not bundle.members:
        raise RefusalError(f"{bundle.name} is empty. It should hold pictures at paths such as {layout}.")
    paths = [member.path for member in bundle.members]
    report = match_paths(paths, targets, re.sub(r"\.zip$", "", bundle.name, flags=re.I))
    if not report.models:
        message = f"No file in {bundle.name} matches a case. Paths should look like {layout}."
        raise NothingToJudgeError(message, report)
    if len(report.models) > limits.models:
        raise RefusalError(f"{bundle.name} holds {len(report.models)} models; the limit is {limits.models}.")
    return report


def check_bundle(
    bundle: Bundle,
    targets: Sequence[Target],
    limits: Limits,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    report = match_bundle(bundle, targets, limits)
    done, total = 0, sum(len(model.matched) for model in report.models)
    with Sandbox() as sandbox:
        for model in report.models:
            candidates, model.matched = model.matched, []
            for match in candidates:
                try:
                    with bundle.members[match.member].open() as stream:
                        model.matched.append(replace(match, sha256=sandbox.examine(stream).sha256))
                except UnreadableError as error:
                    model.problems.append(Problem(match.path, str(error), match.target))
                progress(done := done + 1, total)
    if not any(model.matched for model in report.models):
        raise NothingToJudgeError(f"No output in {bundle.name} can be used.", report)
    return report
