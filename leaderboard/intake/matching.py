"""Which file answers which case, by paths alone."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchmarks.errors import RefusalError
from benchmarks.languages import language_name
from benchmarks.media.facts import Kind
from leaderboard.intake.expected import Expected, Target
from leaderboard.intake.hints import off_by_one, other_cases, other_model
from leaderboard.intake.limits import Limits
from leaderboard.intake.lists import Listing
from leaderboard.intake.paths import (
    COUNTER,
    Layout,
    PathParts,
    fold_path_name,
    is_ignored_file,
    is_picture_name,
    parts_of,
    video_rank,
)
from leaderboard.intake.report import Match, ModelReport, Problem, Report

_MOST_HINTS = 40


def match_paths(
    paths: Sequence[str],
    expected: Expected,
    name: str,
    listing: Listing | None = None,
    most_models: int = Limits.models,
) -> Report:
    """`name` is the archive's. It also names a model whose folder is not in the paths."""
    fallback_name = re.sub(r"\.(zip|tar|tgz|tar\.gz)$", "", name, flags=re.I)
    index, report = _Index(expected), Report()
    found: dict[tuple[str, str], dict[Target, dict[int, Match]]] = defaultdict(lambda: defaultdict(dict))
    strays: list[tuple[list[str], Problem]] = []
    places = list(_places(paths, index, listing or Listing(), report))
    frames = _frames(places, paths, index) if expected.kind == Kind.VIDEO else {}
    report.ignored += len(frames)
    places = [(member, place) for member, place in places if member not in frames]
    places = _without_folders(places, paths, index) or places
    for member, place in places:
        model, path = place.model or fallback_name, paths[member]
        if place.language not in index.languages:
            report.other_languages[place.language] = report.other_languages.get(place.language, 0) + 1
        elif isinstance(result := index.find(place), str):
            strays.append(([model, *reversed(parts_of(path)[:-1])], Problem(path, result)))
        elif result in expected.settled:
            report.settled += 1
        else:
            found[model, place.language][result][member] = Match(result, member, path)
    if expected.kind == Kind.VIDEO:
        report.ignored += sum(_keep_best_form(files) for targets in found.values() for files in targets.values())

    order = sorted(found, key=lambda key: (key[0], index.languages.index(key[1])))
    if (count := len({name for name, _ in order})) > most_models:
        raise RefusalError(f"{name} holds {count} models; the limit is {most_models}.")
    report.models = [_model_report(name, language, found[name, language], expected) for name, language in order]
    owners = {model.name: model for model in reversed(report.models)}
    for names, problem in strays:
        next((owners[name] for name in names if name in owners), report).problems.append(problem)
    report.hints = list(_hints([place for _, place in places], index, expected, fallback_name))
    answered = {fold_path_name(match.target.stem) for model in report.models for match in model.matched}
    if unanswered := [member for member, stem in frames.items() if stem not in answered]:
        example = paths[unanswered[0]]
        report.hints.append(f"These look like folders of frames, such as {example}. Save each folder as an MP4.")
    return report


def _frames(places: Sequence[tuple[int, PathParts]], paths: Sequence[str], index: "_Index") -> dict[int, str]:
    """The pictures that lie in a folder named like a case, each with that case's id."""
    folders = index.layout.stems - index.layout.categories
    return {
        member: fold_path_name(place.folder)
        for member, place in places
        if fold_path_name(place.folder) in folders and is_picture_name(paths[member]) and not place.is_archive
    }


def _keep_best_form(files: dict[int, Match]) -> int:
    """Drops what was saved beside one case's video, such as a still of it. Returns how many files that were."""
    best = min(video_rank(match.path) for match in files.values())
    beside = [member for member, match in files.items() if video_rank(match.path) > best]
    for member in beside:
        del files[member]
    return len(beside)


def _without_folders(
    places: list[tuple[int, PathParts]], paths: Sequence[str], index: "_Index"
) -> list[tuple[int, PathParts]]:
    """An upload with no category folders at all, where each name is that of one case. Empty for any other."""
    if any(fold_path_name(place.folder) in index.layout.categories for _, place in places):
        return []
    flat, folders = [], defaultdict(set)
    for member, place in places:
        if folder := index.folder_of(place.stems[-1], "", place.language):
            *above, file = parts_of(paths[member])
            place = index.layout.place("/".join([*above, folder, file]))
            folders[place.model].add(folder)
        flat.append((member, place))
    if folders and len(index.layout.categories) == 1:
        return flat
    # A folder whose files are all of one category is more likely that category, misnamed, than a model.
    return flat if folders and all(len(found) > 1 for found in folders.values()) else []


def _hints(places: Sequence[PathParts], index: "_Index", expected: Expected, fallback_name: str) -> Iterator[str]:
    groups = defaultdict(list)
    for place in places:
        if place.language in index.languages:
            groups[place.model or fallback_name, place.language].append(place)
    ours = [place for group in groups.values() for place in group]
    if ours and (hint := other_cases(ours, sum(isinstance(index.find(one), Target) for one in ours), expected)):
        yield hint
        return
    if hint := other_model({place.model for place in ours if place.model}, expected.model_names):
        yield hint
    for (model, language), group in list(groups.items())[:_MOST_HINTS]:
        if hint := off_by_one(group, [target for target in expected.targets if target.language == language]):
            yield f"{model}: {hint}"


def _places(paths: Sequence[str], index: "_Index", listing: Listing, report: Report) -> Iterator[tuple[int, PathParts]]:
    listed = set()
    for record, members in listing.claims:
        listed.update(members)
        folder = index.folder_of(record.id, record.category)
        for member in members:
            yield member, PathParts(record.model, index.default_language, folder, (record.id,))
    for member, path in enumerate(paths):
        if member in listed:
            continue
        if member in listing.others or is_ignored_file(path):
            report.ignored += 1
        else:
            yield member, index.layout.place(path)


def _model_report(name: str, language: str, files: dict[Target, dict[int, Match]], expected: Expected) -> ModelReport:
    model = ModelReport(name, language=language)
    for target in expected.targets:
        if target.language == language and target not in expected.settled:
            match list(files.get(target, {}).values()):
                case []:
                    model.missing.append(target)
                case [only]:
                    model.matched.append(only)
                case [first, *others]:
                    rivals = " and ".join(other.path for other in others[:3])
                    reason = f"answers the same case as {rivals}; keep only one"
                    model.problems.append(Problem(first.path, reason, target))
    return model


class _Index:
    def __init__(self, expected: Expected) -> None:
        self.layout, self.default_language = Layout(expected), expected.language
        self.languages = list(dict.fromkeys(target.language for target in expected.targets))
        self._by_stem: dict[tuple[str, str], list[Target]] = defaultdict(list)
        self._slotted: dict[tuple[str, str], list[Target]] = defaultdict(list)
        for target in expected.targets:
            self._by_stem[target.language, fold_path_name(target.stem)].append(target)
            if target.slot:
                self._slotted[target.language, fold_path_name(target.id)].append(target)

    def folder_of(self, id: str, category: str, language: str = "") -> str:
        """A listed id needs its category only where several share it."""
        named = self._by_stem.get((language or self.default_language, fold_path_name(id)), [])
        return named[0].category if len(named) == 1 else category

    def find(self, place: PathParts) -> Target | str:
        """The file's target, or the reason why it has none."""
        if place.is_archive:
            return "is an archive, and archives inside an upload are not opened"
        stem = next(
            (stem for stem in place.stems if (place.language, fold_path_name(stem)) in self._by_stem), place.stems[-1]
        )
        named = self._by_stem.get((place.language, fold_path_name(stem)), [])
        fits = [target for target in named if fold_path_name(target.category) == fold_path_name(place.folder)]
        fits = [target for target in fits if target.category == place.folder] or fits
        fits = [target for target in fits if target.stem == stem] or fits
        if len(fits) == 1:
            return fits[0]
        if fits:
            return f"fits more than one case: {' and '.join(f'{one.category}/{one.stem}' for one in fits)}"
        if named:
            return f"belongs in a folder named {' or '.join(target.category for target in named[:3])}"
        if slots := self._slotted.get((place.language, fold_path_name(stem))):
            return f"answers a case that takes two files, named {' and '.join(one.stem for one in slots[:2])}"
        for language in self.languages:
            if (language, fold_path_name(stem)) in self._by_stem:
                return f"answers a case in {language_name(language)}; put it in a folder named {language}"
        if re.fullmatch(f"ComfyUI{COUNTER.pattern}", stem):
            return "has ComfyUI's counter and no id; set the node's filename_prefix to the case's id"
        if fold_path_name(place.folder) in self.layout.categories:
            return f"matches no case: the category {place.folder} has no id {stem}"
        return "matches no category or case of this benchmark"
