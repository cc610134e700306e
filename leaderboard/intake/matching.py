"""Which file answers which case, by paths alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from leaderboard.intake.expected import Expected, Target
from leaderboard.intake.lists import Listing
from leaderboard.intake.paths import Layout, Place, is_clutter, loose, parts_of
from leaderboard.intake.report import Match, ModelReport, Problem, Report


def match_paths(paths: Sequence[str], expected: Expected, fallback_name: str, listing: Listing | None = None) -> Report:
    """`fallback_name` names a model whose folder is not in the paths."""
    index, report = _Index(expected), Report()
    found: dict[tuple[str, str], dict[Target, dict[int, Match]]] = defaultdict(lambda: defaultdict(dict))
    strays: list[tuple[list[str], Problem]] = []
    for member, place in _places(paths, index, listing or Listing(), report):
        model, path = place.model or fallback_name, paths[member]
        if place.language not in index.languages:
            report.other_languages[place.language] = report.other_languages.get(place.language, 0) + 1
        elif isinstance(result := index.find(place), str):
            strays.append(([model, *reversed(parts_of(path)[:-1])], Problem(path, result)))
        elif result in expected.settled:
            report.settled += 1
        else:
            found[model, place.language][result][member] = Match(result, member, path)
    order = sorted(found, key=lambda key: (key[0], index.languages.index(key[1])))
    report.models = [_model_report(name, language, found[name, language], expected) for name, language in order]
    owners = {model.name: model for model in reversed(report.models)}
    for names, problem in strays:
        next((owners[name] for name in names if name in owners), report).problems.append(problem)
    return report


def _places(paths: Sequence[str], index: "_Index", listing: Listing, report: Report) -> Iterator[tuple[int, Place]]:
    listed = set()
    for record, members in listing.claims:
        listed.update(members)
        folder = index.folder_of(record.id, record.category)
        for member in members:
            yield member, Place(record.model, index.default_language, folder, (record.id,))
    for member, path in enumerate(paths):
        if member in listed:
            continue
        if member in listing.others or is_clutter(path):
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
            self._by_stem[target.language, loose(target.stem)].append(target)
            if target.slot:
                self._slotted[target.language, loose(target.id)].append(target)

    def folder_of(self, id: str, category: str) -> str:
        """A listed id needs its category only where several share it."""
        named = self._by_stem.get((self.default_language, loose(id)), [])
        return named[0].category if len(named) == 1 else category

    def find(self, place: Place) -> Target | str:
        """The file's target, or the reason why it has none."""
        if place.is_archive:
            return "is an archive, and archives inside an upload are not opened"
        stem = next((stem for stem in place.stems if (place.language, loose(stem)) in self._by_stem), place.stems[-1])
        named = self._by_stem.get((place.language, loose(stem)), [])
        fits = [target for target in named if loose(target.category) == loose(place.folder)]
        fits = [target for target in fits if target.category == place.folder] or fits
        fits = [target for target in fits if target.stem == stem] or fits
        if len(fits) == 1:
            return fits[0]
        if fits:
            return f"fits more than one case: {' and '.join(f'{one.category}/{one.stem}' for one in fits)}"
        if named:
            return f"belongs in a folder named {' or '.join(target.category for target in named[:3])}"
        if slots := self._slotted.get((place.language, loose(stem))):
            return f"answers a case that takes two files, named {' and '.join(one.stem for one in slots[:2])}"
        if loose(place.folder) in self.layout.categories:
            return f"matches no case: the category {place.folder} has no id {stem}"
        return "matches no category or case of this benchmark"
