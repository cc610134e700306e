"""Near misses: outputs that are plainly meant for other cases than those that they match, or fail to match."""

from collections.abc import Collection, Iterable, Sequence

from leaderboard.intake.expected import Expected, Target
from leaderboard.intake.paths import PathParts, fold_path_name


def off_by_one(places: Sequence[PathParts], targets: Collection[Target]) -> str:
    """Most such files do match a case, the wrong one, so nothing else would show it."""
    given = _numbered((place.folder, place.stems[-1]) for place in places)
    wanted = _numbered((target.category, target.stem) for target in targets)

    def strays(shift: int) -> int:
        return sum((folder, number + shift) not in wanted for folder, number in given)

    for shift, word in ((1, "lower"), (-1, "higher")):
        if len(given) > 1 and strays(0) and not strays(shift):
            return f"The files' numbers seem to be one {word} than the ids, so each would answer the wrong case."
    return ""


def _numbered(names: Iterable[tuple[str, str]]) -> set[tuple[str, int]]:
    return {(fold_path_name(folder), int(stem)) for folder, stem in names if stem.isdecimal() and len(stem) < 19}


def other_cases(places: Sequence[PathParts], matched: int, expected: Expected) -> str:
    """Names the benchmark or language that fits these files better, if most of them fit it."""
    if matched * 2 > len(places):
        return ""
    keys = [(fold_path_name(place.folder), fold_path_name(place.stems[-1])) for place in places]
    fits = {}
    for label, targets in expected.neighbours().items():
        known = {(fold_path_name(target.category), fold_path_name(target.stem)) for target in targets}
        fits[label] = sum(key in known for key in keys)
    best = max(fits, key=fits.__getitem__, default="")
    if best and fits[best] > matched and fits[best] * 2 > len(places):
        return f"These look like outputs for {best}: {fits[best]:,} of the {len(places):,} files fit its cases."
    return ""


def other_model(found: Collection[str], known: Sequence[str]) -> str:
    """For an upload that adds to an entry. `found` are the names of the models' folders in it."""

    def folded(name: str) -> str:
        return fold_path_name(name).replace("_", "")

    if not known or not found or set(map(folded, found)) & set(map(folded, known)):
        return ""
    return f"These outputs are in a folder named {min(found)}, and the entry is {known[0]}. Are they another model's?"
