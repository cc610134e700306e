"""Between intake, which knows only paths, and the benchmark's stored cases."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from django.conf import settings

from benchmarks.errors import RefusalError
from benchmarks.media.decode import UnreadableError
from benchmarks.media.sandbox import Sandbox
from benchmarks.models import Asset, Case, Version
from benchmarks.services.assets import store_asset
from leaderboard.intake.bundles import Bundle
from leaderboard.intake.limits import Limits
from leaderboard.intake.report import ModelReport, Target
from leaderboard.models import Output


def site_limits() -> Limits:
    return Limits(archive_bytes=settings.EDITRANK_MAX_UPLOAD_MB * 10**6)


def targets_of(version: Version, language: str) -> list[Target]:
    cases = version.cases_in(language)
    return [Target(case.pk, case.key, case.category.key, slot) for case in cases for slot in case.slots]


def store_pictures(
    bundle: Bundle, models: Sequence[ModelReport], progress: Callable[[int, int], None] = lambda done, total: None
) -> None:
    """Stores each matched file as an asset, unless its content is stored already."""
    matches = [match for model in models for match in model.matched]
    with Sandbox() as sandbox:
        for done, match in enumerate(matches, 1):
            if not Asset.objects.filter(pk=match.sha256).exists():
                try:
                    with bundle.members[match.member].open() as stream:
                        stored = store_asset(sandbox, stream)
                except UnreadableError as error:
                    raise RefusalError(f"{match.path} passed the check, but now {error}.") from error
                if stored.pk != match.sha256:
                    raise RefusalError(f"{match.path} changed while it was being read. Try again.")
            progress(done, len(matches))


def outputs_of(model: ModelReport) -> list[Output]:
    """Not yet saved, and with no submission."""
    pictures = [
        Output(case_id=match.target.case, slot=match.target.slot, path=match.path, asset_id=match.sha256)
        for match in model.matched
    ]
    problems = [
        Output(case_id=problem.target.case, slot=problem.target.slot, path=problem.path, problem=problem.reason)
        for problem in model.problems
        if problem.target
    ]
    return pictures + problems


def by_case(outputs: Iterable[Output]) -> dict[int, list[Output]]:
    found: dict[int, list[Output]] = defaultdict(list)
    for output in outputs:
        found[output.case_id].append(output)
    return found


def judgeable(cases: Iterable[Case], outputs: Iterable[Output]) -> list[tuple[Case, list[str]]]:
    """The cases that have a picture in every slot, with those pictures."""
    pictures: dict[int, dict[str, str]] = defaultdict(dict)
    for output in outputs:
        if output.asset_id:
            pictures[output.case_id][output.slot] = output.asset_id
    return [
        (case, [pictures[case.pk][slot] for slot in case.slots])
        for case in cases
        if set(case.slots) <= pictures[case.pk].keys()
    ]
