"""Reading a model, a language and a category out of a path, in our layout or a benchmark's own."""

import re
from dataclasses import dataclass

from benchmarks.languages import find_language
from benchmarks.text import without_direction_marks
from leaderboard.intake.expected import Expected

#: Also those that we cannot decode, so that their owner hears why and not just "missing".
MEDIA = re.compile(
    r"(\.(a?png|jpe?g|jfif|webp|bmp|tiff?|gif|avif|hei[cf]|jxl|exr|psd|mp4|m4v|webm|mov|mkv|avi))+$", re.I
)
ARCHIVE = re.compile(r"\.(zip|7z|rar|tar|t?gz)$", re.I)
#: Folders between a model's and a category's.
_BETWEEN = ("images", "videos", "fullset", "annotation_images")
#: What ComfyUI puts behind the name that it is given. Its video node also saves a copy with sound.
COUNTER = re.compile(r"_\d{5}_?(-audio)?$")
_VIDEO = r"\.(mp4|m4v|webm|mov|mkv|avi)$"
_ANIMATION = r"\.(gif|apng)$"
#: The forms in which one video can be saved, the best first. A picture beside them comes last.
_VIDEO_FORMS = (f"(?<!-audio){_VIDEO}", _VIDEO, _ANIMATION, r"\.webp$")


@dataclass(frozen=True)
class PathParts:
    #: Empty where the path names none.
    model: str
    language: str
    folder: str
    #: The file's name with its last extension taken off, and with all of them.
    stems: tuple[str, ...]
    is_archive: bool = False


def parts_of(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")] or [""]


def is_hidden(path: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in parts_of(path) if part != "..")


def is_ignored_file(path: str) -> bool:
    """Also the copy of the source that GEdit-Bench's script saves beside each output."""
    file = parts_of(path)[-1]
    return is_hidden(path) or not (MEDIA.search(file) or ARCHIVE.search(file)) or "_srcimg." in file.lower()


def video_rank(path: str) -> int:
    """Of several files for one case of a video benchmark, the one with the lowest rank is the output."""
    ranks = (rank for rank, form in enumerate(_VIDEO_FORMS) if re.search(form, path, re.IGNORECASE))
    return next(ranks, len(_VIDEO_FORMS))


def is_picture_name(path: str) -> bool:
    """By its name alone. A WebP may yet be animated."""
    return not re.search(f"{_VIDEO}|{_ANIMATION}", path, re.IGNORECASE)


def fold_path_name(name: str) -> str:
    """Letter case, the kind of separator, and the zeros before a number do not tell names apart."""
    name = re.sub(r"[\s_-]+", "_", without_direction_marks(name).strip().casefold())
    return re.sub(r"(^|_)0+(?=\d+$)", r"\1", name)


class Layout:
    def __init__(self, expected: Expected) -> None:
        self.categories = {fold_path_name(target.category) for target in expected.targets}
        self.stems = {fold_path_name(target.stem) for target in expected.targets}
        self._levels = {fold_path_name(level) for level in expected.levels}
        self._default = expected.language
        self._languages = [*dict.fromkeys(target.language for target in expected.targets), "en", "cn"]

    def place(self, path: str) -> PathParts:
        *folders, file = parts_of(path)
        language = self._take_language(folders)
        if (
            len(folders) > 1
            and fold_path_name(folders[-1]) in self._levels
            and fold_path_name(folders[-2]) in self.categories
        ):
            folders.pop()
        folder = folders.pop() if folders else ""
        if len(folders) > 1 and fold_path_name(folders[-1]) in self._levels:
            folders.pop()
        # An id may itself end like a picture's name, so the last extension alone is tried first.
        stems: tuple[str, ...] = (file.rpartition(".")[0], MEDIA.sub("", file))
        uncounted = COUNTER.sub("", stems[-1])
        if fold_path_name(uncounted) in self.stems and not any(fold_path_name(stem) in self.stems for stem in stems):
            stems = (uncounted,)
        return PathParts(_model_name(folders), language, folder, stems, bool(ARCHIVE.search(file)))

    def _take_language(self, folders: list[str]) -> str:
        for at in reversed(range(len(folders))):
            if fold_path_name(folders[at]) not in self.categories and (
                code := find_language(folders[at], self._languages)
            ):
                del folders[at]
                return code
        return self._default


def _model_name(folders: list[str]) -> str:
    while folders and folders[-1].lower() in _BETWEEN:
        folders.pop()
    return folders[-1] if folders and folders[-1].lower() != "outputs" else ""
