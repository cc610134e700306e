"""Storing the files that intake matched to cases, and making the `Output` rows that point at them."""

from collections.abc import Callable, Sequence
from contextlib import closing

from benchmarks.services.assets import Result, protect_stored, store_assets
from editrank.errors import RefusalError
from editrank.media.decode import UnreadableError
from editrank.media.facts import Kind
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import Match, ModelReport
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

    stored_hashes = protect_stored([match.sha256 for match in matches], kind)
    new_matches = {match.sha256: match for match in matches if match.sha256 not in stored_hashes}
    openers = [bundle.members[match.member].open for match in new_matches.values()]

    done = len(matches) - len(new_matches)
    progress(done, len(matches))
    with closing(store_assets(kind, openers)) as results:
        for match, result in zip(new_matches.values(), results, strict=True):
            _check_stored(match, result)
            done += 1
            progress(done, len(matches))


def _check_stored(match: Match, result: Result) -> None:
    if isinstance(result, UnreadableError):
        raise RefusalError(f"{match.path} passed the check, but now {result}.") from result
    if isinstance(result, RefusalError):
        raise result
    if result != match.sha256:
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
