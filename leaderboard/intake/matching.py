"""Which file answers which case, by paths alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from leaderboard.intake.report import Match, ModelReport, Problem, Report, Target

#: Also those that we cannot decode, so that their owner hears why and not just "missing".
_MEDIA = re.compile(r"(\.(png|jpe?g|jfif|webp|bmp|tiff?|gif|avif|hei[cf]|jxl|exr|psd|mp4|webm|mov))+$", re.I)
_ARCHIVE = re.compile(r"\.(zip|7z|rar|tar|t?gz)$", re.I)


def match_paths(paths: Sequence[str], targets: Sequence[Target], fallback_name: str) -> Report:
    """`fallback_name` names a model whose folder is not in the paths."""
    index, report = _Index(targets), Report()
    found: dict[str, dict[Target, list[Match]]] = defaultdict(lambda: defaultdict(list))
    strays: list[tuple[list[str], Problem]] = []
    for member, path in enumerate(paths):
        *folders, file = [part for part in path.split("/") if part not in ("", ".")] or [""]
        if _is_clutter(folders, file):
            report.ignored += 1
            continue
        model = _model_name(folders[:-1]) or fallback_name
        result = index.find(folders[-1] if folders else "", file)
        if isinstance(result, Target):
            found[model][result].append(Match(result, member, path))
        else:
            strays.append(([model, *reversed(folders)], Problem(path, result)))
    models = {name: _model_report(name, found[name], targets) for name in sorted(found)}
    for names, problem in strays:
        owner = next((models[name] for name in names if name in models), report)
        owner.problems.append(problem)
    report.models = list(models.values())
    return report


def _is_clutter(folders: Sequence[str], file: str) -> bool:
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in (*folders, file))
    return hidden or not (_MEDIA.search(file) or _ARCHIVE.search(file))


def _model_name(folders: Sequence[str]) -> str:
    if folders and folders[-1].lower() == "images":
        folders = folders[:-1]
    return folders[-1] if folders and folders[-1].lower() != "outputs" else ""


def _model_report(name: str, files: dict[Target, list[Match]], targets: Sequence[Target]) -> ModelReport:
    model = ModelReport(name)
    for target in targets:
        match files.get(target, []):
            case []:
                model.missing.append(target)
            case [only]:
                model.matched.append(only)
            case [first, *others]:
                rivals = " and ".join(other.path for other in others[:3])
                reason = f"answers the same case as {rivals}; keep only one"
                model.problems.append(Problem(first.path, reason, target))
    return model


def _loose(name: str) -> str:
    """Letter case, the kind of separator, and the zeros before a number do not tell names apart."""
    name = re.sub(r"[\s_-]+", "_", name.strip().casefold())
    return re.sub(r"^0+(?=\d+$)", "", name)


class _Index:
    def __init__(self, targets: Iterable[Target]) -> None:
        self._by_stem: dict[str, list[Target]] = defaultdict(list)
        self._categories: set[str] = set()
        for target in targets:
            self._by_stem[_loose(target.stem)].append(target)
            self._categories.add(_loose(target.category))

    def find(self, folder: str, file: str) -> Target | str:
        """The file's target, or the reason why it has none."""
        if _ARCHIVE.search(file):
            return "is an archive, and archives inside an upload are not opened"
        # An id may itself end like a picture's name, so the last extension alone is tried first.
        stems = (file.rpartition(".")[0], _MEDIA.sub("", file))
        stem = next((stem for stem in stems if _loose(stem) in self._by_stem), stems[-1])
        named = self._by_stem.get(_loose(stem), [])
        fits = [target for target in named if _loose(target.category) == _loose(folder)]
        fits = [target for target in fits if target.category == folder] or fits
        fits = [target for target in fits if target.stem == stem] or fits
        if len(fits) == 1:
            return fits[0]
        if fits:
            return f"fits more than one case: {' and '.join(f'{one.category}/{one.stem}' for one in fits)}"
        if named:
            return f"belongs in a folder named {' or '.join(target.category for target in named[:3])}"
        if _loose(folder) in self._categories:
            return f"matches no case: the category {folder} has no id {stem}"
        return "matches no category or case of this benchmark"
