"""Recognise likely mistakes in a whole upload, such as outputs that were made for another benchmark.

Each public function returns a sentence for the user, or an empty string if it sees no such mistake.
"""

from collections.abc import Collection, Iterable, Sequence

from editrank.outputs.paths import PathParts, fold_path_name
from editrank.outputs.report import Expected, Target
from editrank.text import fold_name


def off_by_one(places: Sequence[PathParts], targets: Collection[Target]) -> str:
    """Notice files that are numbered from 0 where the ids start at 1, or the reverse.

    Most such files do match a case, the wrong one, so nothing else would show the mistake.
    """
    file_numbers = _numbered((place.folder, place.stems[-1]) for place in places)
    case_numbers = _numbered((target.category, target.stem) for target in targets)

    def all_match(shift: int) -> bool:
        return all((folder, number + shift) in case_numbers for folder, number in file_numbers)

    if len(file_numbers) < 2 or all_match(0):
        return ""
    for shift, word in ((1, "lower"), (-1, "higher")):
        if all_match(shift):
            return f"The files' numbers seem to be one {word} than the ids, so each would answer the wrong case."
    return ""


def _numbered(names: Iterable[tuple[str, str]]) -> set[tuple[str, int]]:
    """Of these pairs of a folder and a stem, keep those whose stem is a number."""
    return {(fold_path_name(folder), int(stem)) for folder, stem in names if stem.isdecimal() and len(stem) < 19}


def other_cases(places: Sequence[PathParts], matched: int, expected: Expected) -> str:
    """Name the benchmark or language that most of these files fit, if no more than half have `matched` here."""
    half = len(places) / 2
    if matched > half:
        return ""

    file_keys = [(fold_path_name(place.folder), fold_path_name(place.stems[-1])) for place in places]
    fit_counts = {}
    for label, targets in expected.neighbours().items():
        case_keys = {(fold_path_name(target.category), fold_path_name(target.stem)) for target in targets}
        fit_counts[label] = len([key for key in file_keys if key in case_keys])

    best = max(fit_counts, key=lambda label: fit_counts[label], default="")
    if best and fit_counts[best] > half:
        return f"These look like outputs for {best}: {fit_counts[best]:,} of the {len(places):,} files fit its cases."
    return ""


def other_model(found: Collection[str], known: Sequence[str]) -> str:
    """Notice that an upload which adds to an entry seems to be another model's.

    `found` are the names of the model folders in the upload, and `known` are the entry's `Expected.model_names`.
    """
    if not known or not found:
        return ""

    known_keys = {fold_name(name, separator="") for name in known}
    if any(fold_name(name, separator="") in known_keys for name in found):
        return ""
    return f"These outputs are in a folder named {min(found)}, and the entry is {known[0]}. Are they another model's?"
