"""Read a model, a language and a category out of a file's path, in our layout or in a benchmark's own."""

import re
from dataclasses import dataclass

from editrank.cases.languages import find_language, language_name
from editrank.cases.layout import MEDIA_FOLDER, TOP_FOLDER, VIDEO_FOLDER
from editrank.outputs.report import Expected
from editrank.text import fold_name

#: The extensions of pictures and videos. Formats that we cannot decode are among them,
#: so that their owner hears why and not just "missing".
MEDIA = re.compile(
    r"(\.(a?png|jpe?g|jfif|webp|bmp|tiff?|gif|avif|hei[cf]|jxl|exr|psd|mp4|m4v|webm|mov|mkv|avi))+$", re.I
)
ARCHIVE = re.compile(r"\.(zip|7z|rar|tar|t?gz)$", re.I)
#: The folders that may lie between a model's folder and a category's.
_BETWEEN = (MEDIA_FOLDER, VIDEO_FOLDER, "fullset", "annotation_images")
#: What ComfyUI puts behind the name that it is given. Its video node also saves a copy with sound.
COUNTER = re.compile(r"_\d{5}_?(-audio)?$")
_VIDEO = r"\.(mp4|m4v|webm|mov|mkv|avi)$"
_ANIMATION = r"\.(gif|apng)$"
#: The forms in which one video can be saved, the best first. A picture beside them comes last.
_VIDEO_FORMS = (f"(?<!-audio){_VIDEO}", _VIDEO, _ANIMATION, r"\.webp$")


@dataclass(frozen=True)
class PathParts:
    """What a path says about its file."""

    #: Empty where the path names none.
    model: str
    language: str
    #: The folder that should be the category.
    folder: str
    #: The file's name with its last extension taken off, and with all of them.
    stems: tuple[str, ...]
    is_archive: bool = False


def parts_of(path: str) -> list[str]:
    """Split a path at either kind of slash. The result has at least one part."""
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")] or [""]


def is_hidden(path: str) -> bool:
    """Tell whether a path is hidden, or is the metadata that macOS adds to a zip."""
    return any(part.startswith(".") or part == "__MACOSX" for part in parts_of(path) if part != "..")


def is_ignored_file(path: str) -> bool:
    """Tell whether a file is plainly no output, such as a log or a hidden file."""
    file = parts_of(path)[-1]
    if is_hidden(path):
        return True
    if "_srcimg." in file.lower():  # GEdit-Bench's script saves this copy of the source beside each output.
        return True
    return not (MEDIA.search(file) or ARCHIVE.search(file))


def video_rank(path: str) -> int:
    """Rank a file by its form. Of several files for one case of a video benchmark, the lowest is the output."""
    for rank, form in enumerate(_VIDEO_FORMS):
        if re.search(form, path, re.IGNORECASE):
            return rank
    return len(_VIDEO_FORMS)


def is_picture_name(path: str) -> bool:
    """Tell by its name alone whether a file is a still picture. A WebP may yet be animated."""
    return not re.search(f"{_VIDEO}|{_ANIMATION}", path, re.IGNORECASE)


def fold_path_name(name: str) -> str:
    """Fold a file's or folder's name for comparison. The zeros before a final number are ignored too."""
    return re.sub(r"(^|_)0+(?=\d+$)", r"\1", fold_name(name))


class Layout:
    """Takes paths apart, using the names of one benchmark's categories, cases and languages."""

    def __init__(self, expected: Expected) -> None:
        self.categories = {fold_path_name(target.category) for target in expected.targets}
        self.stems = {fold_path_name(target.stem) for target in expected.targets}
        self._levels = {fold_path_name(level) for level in expected.levels}
        self._default_language = expected.language
        self._languages = [*dict.fromkeys(target.language for target in expected.targets), "en", "cn"]

        #: Every name that a path is expected to hold, for a folder or a file.
        self.names = {TOP_FOLDER, *_BETWEEN, *expected.levels, *expected.model_names, *expected.model_folders}
        self.names.update(self._languages, map(language_name, self._languages))
        for target in expected.targets:
            self.names.update((target.category, f"{target.stem}.{expected.kind.suffix}"))

    def place(self, path: str) -> PathParts:
        """Read a path from its end: the file, a subcategory, the category, a group, and the model.

        The subcategory and the group may be absent, and a language's folder may lie anywhere.
        """
        *folders, file = parts_of(path)
        language = self._take_language(folders)

        if self._ends_with_level(folders) and fold_path_name(folders[-2]) in self.categories:
            folders.pop()  # a subcategory
        category = folders.pop() if folders else ""
        if self._ends_with_level(folders):
            folders.pop()  # a group

        is_archive = bool(ARCHIVE.search(file))
        return PathParts(_model_name(folders), language, category, self._stems_of(file), is_archive)

    def _ends_with_level(self, folders: list[str]) -> bool:
        """Tell whether the last folder is a group or a subcategory. A first folder is never taken for one."""
        return len(folders) > 1 and fold_path_name(folders[-1]) in self._levels

    def _stems_of(self, file: str) -> tuple[str, ...]:
        """List the ids that a file's name may mean, in the order in which to try them."""
        # An id may itself end like a picture's name, so the last extension alone is taken off first.
        stems = (file.rpartition(".")[0], MEDIA.sub("", file))

        # An id may also end like ComfyUI's counter, so that is dropped only if the name fits no case with it.
        without_counter = COUNTER.sub("", stems[-1])
        if fold_path_name(without_counter) not in self.stems:
            return stems
        if any(fold_path_name(stem) in self.stems for stem in stems):
            return stems
        return (without_counter,)

    def _take_language(self, folders: list[str]) -> str:
        """Remove the last folder that names a language, and return its code. Without one, return the default."""
        for index in reversed(range(len(folders))):
            if fold_path_name(folders[index]) in self.categories:
                continue
            code = find_language(folders[index], self._languages)
            if code:
                del folders[index]
                return code
        return self._default_language


def _model_name(folders: list[str]) -> str:
    """Pick the model's name from the folders above a category. Return an empty string if they hold none."""
    for folder in reversed(folders):
        if folder.lower() not in _BETWEEN:
            return "" if folder.lower() == TOP_FOLDER else folder
    return ""
