"""Look up the target that a file answers, and explain why a file answers none."""

import re
from collections import defaultdict

from editrank.cases.languages import language_name
from editrank.outputs.paths import COUNTER, Layout, PathParts, fold_path_name
from editrank.outputs.report import Expected, Target


class TargetIndex:
    """A benchmark's targets, by their language and their folded name."""

    def __init__(self, expected: Expected) -> None:
        self.layout = Layout(expected)
        self.default_language = expected.language
        self.languages = list(dict.fromkeys(target.language for target in expected.targets))

        self._by_stem: dict[tuple[str, str], list[Target]] = defaultdict(list)
        #: The targets of the cases that take several files, by the case's id.
        self._slots_by_id: dict[tuple[str, str], list[Target]] = defaultdict(list)
        for target in expected.targets:
            self._by_stem[target.language, fold_path_name(target.stem)].append(target)
            if target.slot:
                self._slots_by_id[target.language, fold_path_name(target.id)].append(target)

    def only_category(self, stem: str, language: str) -> str:
        """Return the category of the one target with this name. It is empty if there is none, or several."""
        targets = self._named(stem, language)
        return targets[0].category if len(targets) == 1 else ""

    def find(self, place: PathParts) -> Target | str:
        """Return the file's target, or the reason why it has none. A reason follows the file's path in a sentence."""
        if place.is_archive:
            return "is an archive, and archives inside an upload are not opened"

        stem = next((stem for stem in place.stems if self._named(stem, place.language)), place.stems[-1])
        named = self._named(stem, place.language)
        if not named:
            return self._why_unknown(place, stem)

        fits = [target for target in named if fold_path_name(target.category) == fold_path_name(place.folder)]
        if not fits:
            folders = " or ".join(target.category for target in named[:3])
            return f"belongs in a folder named {folders}"

        # Where several names fold to the same one, the exact spelling decides.
        fits = [target for target in fits if target.category == place.folder] or fits
        fits = [target for target in fits if target.stem == stem] or fits
        if len(fits) > 1:
            cases = " and ".join(f"{target.category}/{target.stem}" for target in fits)
            return f"fits more than one case: {cases}"
        return fits[0]

    def _named(self, stem: str, language: str) -> list[Target]:
        return self._by_stem.get((language, fold_path_name(stem)), [])

    def _why_unknown(self, place: PathParts, stem: str) -> str:
        """Explain a file whose name is that of no target in its language."""
        slots = self._slots_by_id.get((place.language, fold_path_name(stem)))
        if slots:
            names = " and ".join(target.stem for target in slots[:2])
            return f"answers a case that takes two files, named {names}"

        for language in self.languages:
            if self._named(stem, language):
                return f"answers a case in {language_name(language)}; put it in a folder named {language}"

        if re.fullmatch(f"ComfyUI{COUNTER.pattern}", stem):
            return "has ComfyUI's counter and no id; set the node's filename_prefix to the case's id"
        if fold_path_name(place.folder) in self.layout.categories:
            return f"matches no case: the category {place.folder} has no id {stem}"
        return "matches no category or case of this benchmark"
