"""Open and check several folders or archives as if they were one. Models from different places are never merged."""

import glob
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import combinations
from pathlib import Path, PurePosixPath

from editrank.errors import RefusalError
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import LOCAL_LIMITS, Bundle, normalise_path
from editrank.outputs.check import decode_matches, match_bundle
from editrank.outputs.report import Expected, ModelReport, Problem, Report
from editrank.outputs.runs import FURTHER_RUN, rename
from editrank.text import name_key

#: The runs of each model, by the folder or archive that holds the model's folder, and by the model's name.
_Places = dict[tuple[Path, str], list[ModelReport]]


@contextmanager
def open_outputs(
    paths: Sequence[Path], expected: Expected, progress: Callable[[int, int], None] = lambda done, total: None
) -> Iterator[tuple[Bundle, Report]]:
    """Open and check the user's own outputs. They can be read inside the `with` block only."""
    _check_apart(paths)

    with ExitStack() as stack:
        bundle = Bundle(normalise_path(", ".join(path.name for path in paths)), [])
        report = Report()
        places: _Places = defaultdict(list)
        for path in paths:
            part = stack.enter_context(open_path(path, LOCAL_LIMITS))
            found = match_bundle(part, expected, LOCAL_LIMITS, with_refused_runs=True)
            _add(bundle, report, part, found, normalise_path(path.as_posix()) if len(paths) > 1 else "")
            for model in found.models:
                places[_place_of(model, path), model.model_name].append(model)

        _name_apart(places)
        _check_runs(report)
        report.notices += _runs_not_given(paths)
        decode_matches(bundle, report, expected, LOCAL_LIMITS, progress)
        yield bundle, report


def _check_apart(paths: Sequence[Path]) -> None:
    if not paths:
        raise RefusalError("Name at least one folder or archive of outputs.")

    for one, other in combinations(paths, 2):
        inner, outer = sorted((one, other), key=lambda path: -len(path.resolve().parts))
        if inner.resolve() == outer.resolve():
            raise RefusalError(f"{one} and {other} are the same outputs. Give them once.")
        if inner.is_dir() and inner.resolve().is_relative_to(outer.resolve()):
            raise RefusalError(f"{inner} lies inside {outer}, so its outputs would count twice. Give only one of them.")


def _add(bundle: Bundle, report: Report, part: Bundle, found: Report, prefix: str) -> None:
    """Add one path's files and findings. Its files' paths get the prefix, so that each says where it is from."""

    def whole(path: str) -> str:
        return str(PurePosixPath(prefix, path)) if prefix else path

    def moved(problems: Sequence[Problem]) -> list[Problem]:
        return [replace(problem, path=whole(problem.path)) for problem in problems]

    start = len(bundle.members)
    bundle.members.extend(replace(member, path=whole(member.path)) for member in part.members)
    for model in found.models:
        model.matched = [replace(one, member=start + one.member, path=whole(one.path)) for one in model.matched]
        model.problems = moved(model.problems)
        if model.record_path:
            model.record_path = whole(model.record_path)

    opening = f"{prefix}: " if prefix else ""
    report.models += found.models
    report.problems += moved(found.problems)
    report.ignored += found.ignored
    report.settled += found.settled
    report.other_languages = dict(Counter(report.other_languages) + Counter(found.other_languages))
    report.hints += [opening + hint for hint in found.hints]
    report.notices += [opening + notice for notice in found.notices]


def _place_of(model: ModelReport, path: Path) -> Path:
    """What holds the model's folder. Runs that are given one by one, as by `outputs/*`, share it."""
    absolute = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name, which the user knows it by)
    return absolute.parent if normalise_path(absolute.name) == model.name else absolute


def _name_apart(places: _Places) -> None:
    """Put in front of each name that several places use the part of their paths in which they differ."""
    places_by_name: dict[str, set[Path]] = defaultdict(set)
    for place, name in places:
        places_by_name[name_key(name)].add(place)

    origins: dict[str, Path] = {}
    for (place, name), runs in places.items():
        namesakes = places_by_name[name_key(name)]
        if len(namesakes) > 1 and not runs[0].needs_name:
            rename(runs, normalise_path("/".join([*_own_parts(place, namesakes), name])))

        new_name = runs[0].model_name
        origin = origins.setdefault(name_key(new_name), place)
        if origin != place:
            raise RefusalError(f"{origin} and {place} each hold a model named {new_name}. Rename one model's folder.")


def _own_parts(place: Path, namesakes: set[Path]) -> tuple[str, ...]:
    """The parts of a path without the beginning and the end that all of these share."""
    all_parts = [path.parts for path in namesakes]
    start = _shared_length(all_parts)
    shared_end = _shared_length([parts[start:][::-1] for parts in all_parts])
    return place.parts[start : len(place.parts) - shared_end]


def _shared_length(all_parts: Sequence[tuple[str, ...]]) -> int:
    """How many parts all of these begin with."""
    length = 0
    for parts in zip(*all_parts, strict=False):
        if len(set(parts)) > 1:
            break
        length += 1
    return length


def _check_runs(report: Report) -> None:
    for runs in report.runs_by_model():
        for one, other in combinations(runs, 2):
            if one.seed is not None and one.seed == other.seed:
                raise RefusalError(
                    f"{one.name} and {other.name} are both the run of {one.model_name} with the seed {one.seed}. "
                    "Leave one out."
                )


def _runs_not_given(paths: Sequence[Path]) -> list[str]:
    """A sentence for each model's folder that has further runs beside it."""
    given = {path.resolve() for path in paths}

    sentences = []
    for path in paths:
        folder = path.resolve()
        beside = sorted(folder.parent.glob(f"{glob.escape(folder.name)}@seed*"))
        if names := [run.name for run in beside if FURTHER_RUN.fullmatch(run.name) and run.resolve() not in given]:
            sentences.append(f"{path} has further runs beside it. To count them, name them too: {', '.join(names)}.")
    return sentences
