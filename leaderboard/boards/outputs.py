"""From the files that intake matched to stored outputs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from benchmarks.errors import RefusalError
from benchmarks.media.decode import UnreadableError
from benchmarks.media.facts import Kind
from benchmarks.media.sandbox import Sandbox
from benchmarks.models import Case
from benchmarks.services.assets import protect_from_clean_up, store_asset
from leaderboard.intake.members import Bundle
from leaderboard.intake.report import ModelReport
from leaderboard.models import Output


def store_outputs(
    bundle: Bundle,
    models: Sequence[ModelReport],
    kind: Kind,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Stores each matched file as an asset, unless its content is stored already."""
    matches = sorted((match for model in models for match in model.matched), key=lambda match: match.member)
    with Sandbox(kind) as sandbox:
        for done, match in enumerate(matches, 1):
            if not protect_from_clean_up(match.sha256):
                try:
                    with bundle.members[match.member].open() as stream:
                        stored = store_asset(sandbox, stream)
                except UnreadableError as error:
                    raise RefusalError(f"{match.path} passed the check, but now {error}.") from error
                if stored.pk != match.sha256:
                    raise RefusalError(f"{match.path} changed while it was being read. Try again.")
            progress(done, len(matches))


def output_rows(model: ModelReport) -> list[Output]:
    """Not yet saved, and with no submission."""
    pictures = [
        Output(
            case_id=one.target.case,
            slot=one.target.slot,
            path=one.path,
            asset_id=one.sha256,
            warning=one.flag,
            unchanged=one.unchanged,
        )
        for one in model.matched
    ]
    problems = [
        Output(case_id=problem.target.case, slot=problem.target.slot, path=problem.path, problem=problem.reason)
        for problem in model.problems
        if problem.target
    ]
    return pictures + problems


def outputs_by_case(outputs: Iterable[Output]) -> dict[int, list[Output]]:
    found: dict[int, list[Output]] = defaultdict(list)
    for output in outputs:
        found[output.case_id].append(output)
    return found


def complete_cases(cases: Iterable[Case], outputs: Iterable[Output]) -> list[tuple[Case, list[str]]]:
    """The cases that have a picture in every slot, with those pictures."""
    given = outputs_by_case(output for output in outputs if output.asset_id)
    files = ((case, {output.slot: str(output.asset_id) for output in given[case.pk]}) for case in cases)
    return [(case, [found[slot] for slot in case.slots]) for case, found in files if set(case.slots) <= found.keys()]
