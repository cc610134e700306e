"""Publishing an organiser's baselines from a folder or archive on this machine."""

from functools import partial
from pathlib import Path

from benchmarks.models import Version
from editrank.client.recorded import runs_for_a_site
from editrank.errors import RefusalError
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import LOCAL_LIMITS
from editrank.outputs.check import check_bundle, match_bundle
from editrank.outputs.paths import is_placeholder
from editrank.outputs.report import Report
from editrank.progress import Progress
from editrank.text import name_key
from leaderboard.boards.opening import accepting_board
from leaderboard.entries import baselines, model_names
from leaderboard.entries.baselines import BaselineDetails
from leaderboard.entries.submitting import store_outputs
from leaderboard.models import Entry
from leaderboard.uploads.expected_files import expected_of_models


def add_baselines(
    path: Path, version: Version, language: str, details: BaselineDetails, progress: Progress, *, force: bool = False
) -> tuple[Report, list[Entry]]:
    """Check, store and publish every model in `path`. If one cannot be published, none is.

    Files that seem to be meant for other cases are published only with `force`.
    """
    version.benchmark.check_not_sealed()
    accepting_board(version, language)  # Refuses a version without a board.
    expected = expected_of_models(version, language, details)

    with open_path(path, LOCAL_LIMITS) as bundle:
        # Decoding is slow, so the names are checked first.
        report = match_bundle(bundle, expected, LOCAL_LIMITS)
        report = runs_for_a_site(report)
        if report.hints and not force:
            raise RefusalError(f"Nothing was published. {report.hints[0]} If the files are right, add --force.")
        names = _checked_names(report, details, version)

        report = check_bundle(bundle, expected, LOCAL_LIMITS, partial(progress, "Checking"))
        report = runs_for_a_site(report)
        models = [model for model in report.models if model.matched]
        store_outputs(bundle, models, version.protocol.medium, partial(progress, "Storing"))

    baselines.note_completions(report, details, version)
    return report, baselines.publish_baselines(models, names, details, version, language)


def _checked_names(report: Report, details: BaselineDetails, version: Version) -> dict[str, str]:
    """Return each model's name on the board, by its folder."""
    folders = list(dict.fromkeys(model.name for model in report.models))
    baselines.check_all_used(details, folders)

    names = {folder: baselines.baseline_name(details, folder, version.benchmark) for folder in folders}
    if any(map(is_placeholder, names.values())):
        advice = "Give --details a table whose column 'model' has each such folder's name, as you see it."
        raise RefusalError("\n".join([*report.notices, advice]))
    if len(set(map(name_key, names.values()))) < len(names):
        raise RefusalError("Two of these models have the same name.")

    for name in names.values():
        model_names.check_baseline_name(name, version.benchmark)
    return names
