"""Storing the files that intake matched to cases, and making the `Output` rows that point at them."""

from collections.abc import Callable, Sequence

from benchmarks.errors import RefusalError
from benchmarks.media.decode import UnreadableError
from benchmarks.media.facts import Kind
from benchmarks.media.sandbox import Sandbox
from benchmarks.services.assets import protect_from_clean_up, store_asset
from leaderboard.intake.members import Bundle
from leaderboard.intake.report import Match, ModelReport
from leaderboard.models import Output


def store_outputs(
    bundle: Bundle,
    models: Sequence[ModelReport],
    kind: Kind,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Store each matched file as an asset, unless its content is stored already."""
    matches: list[Match] = []
    for model in models:
        matches.extend(model.matched)
    matches.sort(key=lambda match: match.member)  # Read the archive from its start to its end.

    with Sandbox(kind) as sandbox:
        for done, match in enumerate(matches, 1):
            already_stored = protect_from_clean_up(match.sha256)
            if not already_stored:
                _store_file(bundle, match, sandbox)
            progress(done, len(matches))


def _store_file(bundle: Bundle, match: Match, sandbox: Sandbox) -> None:
    try:
        with bundle.members[match.member].open() as stream:
            asset = store_asset(sandbox, stream)
    except UnreadableError as error:
        raise RefusalError(f"{match.path} passed the check, but now {error}.") from error

    if asset.pk != match.sha256:
        raise RefusalError(f"{match.path} changed while it was being read. Try again.")


def output_rows(model: ModelReport) -> list[Output]:
    """Make an `Output` for each file that names a case, usable or not. They are unsaved and have no submission."""
    pictures = [
        Output(
            case_id=match.target.case,
            slot=match.target.slot,
            path=match.path,
            asset_id=match.sha256,
            warning=match.flag,
            unchanged=match.unchanged,
        )
        for match in model.matched
    ]
    problems = [
        Output(case_id=problem.target.case, slot=problem.target.slot, path=problem.path, problem=problem.reason)
        for problem in model.problems
        if problem.target
    ]
    return pictures + problems
