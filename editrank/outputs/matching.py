"""Work out which file of an upload answers which case, by paths alone, and hint at likely mistakes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from editrank.cases.archive_names import is_unreadable
from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.outputs.lists import Listing
from editrank.outputs.paths import (
    PathParts,
    TargetIndex,
    fold_path_name,
    is_ignored_file,
    is_picture_name,
    parts_of,
    placeholders,
    restore_names,
    video_rank,
)
from editrank.outputs.report import Expected, Match, ModelReport, Problem, Report, Target
from editrank.outputs.runs import is_record_file
from editrank.text import name_key

#: One model's files in one language. For each target, these are the files that claim it, by their member index.
_Claims = dict[Target, dict[int, Match]]


@dataclass(frozen=True)
class _File:
    """A file that may be an output."""

    #: Its index among the upload's paths.
    member: int
    path: str
    place: PathParts


def match_paths(paths: Sequence[str], expected: Expected, name: str, listing: Listing, most_models: int) -> Report:
    """Match an upload's paths to the expected outputs.

    `name` is the archive's name. It also names a model whose folder is not in the paths.
    `listing` is what the upload's lists say, which goes before what the paths say.
    """
    default_model = re.sub(r"\.(zip|tar|tgz|tar\.gz)$", "", name, flags=re.IGNORECASE)
    index = TargetIndex(expected)
    report = Report(notices=list(listing.notices))

    files = _candidate_files(restore_names(paths, index.layout.names), index, listing, report)
    frames = _video_frames(files, index) if expected.kind == Kind.VIDEO else {}
    report.ignored += len(frames)
    files = [file for file in files if file.member not in frames]
    files = _with_inferred_categories(files, index, is_flat=expected.is_flat)

    claims: dict[tuple[str, str], _Claims] = defaultdict(lambda: defaultdict(dict))
    strays: list[tuple[str, Problem]] = []
    for file in files:
        model = file.place.model or default_model
        language = file.place.language
        if language not in index.languages:
            report.other_languages[language] = report.other_languages.get(language, 0) + 1
            continue

        target_or_reason = index.find(file.place)
        if isinstance(target_or_reason, str):
            strays.append((model, Problem(file.path, target_or_reason)))
        elif target_or_reason in expected.settled:
            report.settled += 1
        else:
            claims[model, language][target_or_reason][file.member] = Match(target_or_reason, file.member, file.path)

    model_count = len({model for model, _ in claims})
    if model_count > most_models:
        raise RefusalError(f"{name} holds {model_count} models; the limit is {most_models}.")

    for model, language in sorted(claims, key=lambda key: (key[0], index.languages.index(key[1]))):
        if expected.kind == Kind.VIDEO:
            report.ignored += _keep_best_video_forms(claims[model, language])
        report.models.append(_model_report(model, language, claims[model, language], expected))

    _add_strays(report, strays)
    _mark_unnamed_models(report, expected)
    report.hints += _hints(files, index, expected, default_model, most_models)
    report.hints += _frame_hints(frames, report)
    return report


def _candidate_files(paths: Sequence[str], index: TargetIndex, listing: Listing, report: Report) -> list[_File]:
    """List the files that may be outputs, those named in a list first. The others are counted in `report.ignored`."""
    files = []
    for record, members in listing.claims:
        for member in members:
            language = index.layout.place(paths[member]).language
            # A listed id needs its category only where several categories share it.
            category = index.only_category(record.id, language) or record.category
            files.append(_File(member, paths[member], PathParts(record.model, language, category, (record.id,))))

    listed = {file.member for file in files}
    for member, path in enumerate(paths):
        if member in listed or is_record_file(path):
            continue
        if member in listing.others or is_ignored_file(path):
            report.ignored += 1
        else:
            files.append(_File(member, path, index.layout.place(path)))
    return files


def _video_frames(files: Sequence[_File], index: TargetIndex) -> dict[int, _File]:
    """Find the pictures that lie in a folder named like a case, and return them by their member index."""
    case_folders = index.layout.stems - index.layout.categories
    frames = {}
    for file in files:
        in_case_folder = fold_path_name(file.place.folder) in case_folders
        if in_case_folder and is_picture_name(file.path) and not file.place.is_archive:
            frames[file.member] = file
    return frames


def _with_inferred_categories(files: list[_File], index: TargetIndex, *, is_flat: bool) -> list[_File]:
    """In an upload with no category folders at all, put each file whose name is that of one case into its category.

    The files of any other upload are returned as they are.
    """
    if any(fold_path_name(file.place.folder) in index.layout.categories for file in files):
        return files

    inferred = []
    categories_by_model = defaultdict(set)
    for file in files:
        place = file.place
        category = index.only_category(place.stems[-1], place.language)
        if category:
            *folders, file_name = parts_of(file.path)
            place = index.layout.place("/".join([*folders, category, file_name]))
            categories_by_model[place.model].add(category)
        inferred.append(_File(file.member, file.path, place))

    if is_flat or len(index.layout.categories) == 1:
        return inferred
    # A folder whose files are all of one category is more likely that category, misnamed, than a model.
    if any(len(categories) == 1 for categories in categories_by_model.values()):
        return files
    return inferred


def _keep_best_video_forms(claims: _Claims) -> int:
    """Drop what was saved beside each case's video, such as a still of it. Return how many files were dropped."""
    dropped = 0
    for matches in claims.values():
        best_rank = min(video_rank(match.path) for match in matches.values())
        for member, match in list(matches.items()):
            if video_rank(match.path) > best_rank:
                del matches[member]
                dropped += 1
    return dropped


def _model_report(name: str, language: str, claims: _Claims, expected: Expected) -> ModelReport:
    """Sort one model's targets into missing ones, matched ones, and those that several files claim."""
    model = ModelReport(name, language=language)
    for target in expected.targets:
        if target.language != language or target in expected.settled:
            continue

        match list(claims.get(target, {}).values()):
            case []:
                model.missing.append(target)
            case [only]:
                model.matched.append(only)
            case [first, *others]:
                rivals = " and ".join(other.path for other in others[:3])
                reason = f"answers the same case as {rivals}; keep only one"
                model.problems.append(Problem(first.path, reason, target))
    return model


def _add_strays(report: Report, strays: Sequence[tuple[str, Problem]]) -> None:
    """Add each file that answers no case to the problems of its model, or else to those of the whole report.

    A file in a wrong folder may seem to be another model's, so each folder above it is tried as the model too.
    """
    first_reports: dict[str, ModelReport] = {}
    for model in report.models:
        first_reports.setdefault(model.name, model)

    for model_name, problem in strays:
        folders = parts_of(problem.path)[:-1]
        owners = [first_reports[name] for name in (model_name, *reversed(folders)) if name in first_reports]
        if owners:
            owners[0].problems.append(problem)
        else:
            report.problems.append(problem)


def _mark_unnamed_models(report: Report, expected: Expected) -> None:
    """Give each model whose name cannot be read a placeholder, and ask for the name unless an entry has it."""
    names = placeholders(model.name for model in report.models)
    for model in report.models:
        if model.name in names:
            model.unreadable_folder = model.name
            model.name = names[model.name]

    request = "" if expected.model_names else " The model needs a name before it can be ranked."
    for folder, name in names.items():
        report.notices.append(f"{name} stands for the folder {folder}, whose name is not UTF-8 text.{request}")


def _hints(
    files: Sequence[_File], index: TargetIndex, expected: Expected, default_model: str, most_models: int
) -> Iterator[str]:
    """Yield a sentence for each likely mistake. Outputs for another benchmark get that hint alone.

    Each of the checks that it calls returns a sentence, or an empty string if it sees no such mistake.
    """
    places = [file.place for file in files if file.place.language in index.languages]
    if not places:
        return

    matched = [place for place in places if isinstance(index.find(place), Target)]
    if hint := _other_cases(places, len(matched), expected):
        yield hint
        return

    model_folders = {place.model for place in places if place.model and not is_unreadable(place.model)}
    if hint := _other_model(model_folders, expected.model_names):
        yield hint

    groups = defaultdict(list)
    for place in places:
        groups[place.model or default_model, place.language].append(place)
    # Files that match no case can form any number of groups.
    for (model, language), group in list(groups.items())[: 2 * most_models]:
        targets = [target for target in expected.targets if target.language == language]
        if hint := _off_by_one(group, targets):
            yield hint if is_unreadable(model) else f"{model}: {hint}"


def _frame_hints(frames: dict[int, _File], report: Report) -> list[str]:
    """Return one hint if some case has a folder of frames and no video, and otherwise none."""
    if not frames:
        return []

    answered: set[str] = set()
    for model in report.models:
        answered.update(fold_path_name(match.target.stem) for match in model.matched)

    for frame in frames.values():
        if fold_path_name(frame.place.folder) not in answered:
            return [f"These look like folders of frames, such as {frame.path}. Save each folder as an MP4."]
    return []


def _off_by_one(places: Sequence[PathParts], targets: Collection[Target]) -> str:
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


def _other_cases(places: Sequence[PathParts], matched: int, expected: Expected) -> str:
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


def _other_model(found: Collection[str], known: Sequence[str]) -> str:
    """Notice that an upload which adds to an entry seems to be another model's.

    `found` are the names of the model folders in the upload, and `known` are the entry's `Expected.model_names`.
    """
    if not known or not found:
        return ""

    known_keys = set(map(name_key, known))
    if any(name_key(name) in known_keys for name in found):
        return ""
    return f"These outputs are in a folder named {min(found)}, and the entry is {known[0]}. Are they another model's?"
