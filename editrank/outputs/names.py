"""Deal with the names in an upload that cannot be read, as `editrank.cases.archive_names` leaves them.

The names that the benchmark expects are put back, so that the files match. A model's name has to be asked for.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count

from editrank.cases.archive_names import DOUBTFUL_BACKSLASH, is_unreadable, misreadings
from editrank.errors import RefusalError
from editrank.outputs.paths import MEDIA, fold_path_name
from editrank.outputs.report import Report
from editrank.text import fold_name

_PLACEHOLDER = "Unnamed model {}"
_ANY_PLACEHOLDER = re.compile(_PLACEHOLDER.format(r"\d+"))
#: Few characters end in a backslash, so a known name is looked for across only this many pieces between them.
_MAX_PIECES_IN_NAME = 8


def restore_names(paths: Sequence[str], known_names: Iterable[str]) -> list[str]:
    """Put the known names of folders and files back into the paths, wherever one has the same bytes.

    A file's name stands for that file in every format, so `7.png` also finds `7.jpg`.
    """
    if all(path.isascii() and not is_unreadable(path) for path in paths):
        return list(paths)

    restore = cache(_KnownNames(known_names).restore)
    return ["/".join(map(restore, path.split("/"))) for path in paths]


class _KnownNames:
    """Finds a name by itself, or by one of its misreadings."""

    def __init__(self, names: Iterable[str]) -> None:
        self._keys: set[str] = set()
        self._stems_by_misreading: dict[str, set[str]] = defaultdict(set)

        for name in set(names):
            self._keys.add(_key(name))
            for spelling in {name, name.lower(), name.upper(), name.capitalize()}:
                for misreading in misreadings(spelling):
                    self._stems_by_misreading[_key(misreading)].add(MEDIA.sub("", name))

    def restore(self, part: str) -> str:
        """Restore one part of a path. A doubtful backslash ends a folder's name if a known name follows it."""
        pieces = part.split(DOUBTFUL_BACKSLASH)
        names: list[str] = []
        while pieces:
            start, name = self._longest_ending(pieces)
            names.insert(0, name)
            del pieces[start:]
        return "/".join(names)

    def _longest_ending(self, pieces: Sequence[str]) -> tuple[int, str]:
        """Return the longest known name that ends these pieces, and where it starts. Without one, join them all."""
        for start in range(len(pieces))[-_MAX_PIECES_IN_NAME:]:
            if name := self._find(DOUBTFUL_BACKSLASH.join(pieces[start:])):
                return start, name
        return 0, DOUBTFUL_BACKSLASH.join(pieces)

    def _find(self, part: str) -> str:
        """Return the known name that `part` is, with any extension. It is empty if none fits, or several."""
        if _key(part) in self._keys:
            return part

        stems = self._stems_by_misreading.get(_key(part), set())
        if len(set(map(fold_name, stems))) != 1:
            return ""

        extension = MEDIA.search(part)
        return min(stems) + (extension[0] if extension else "")


def _key(name: str) -> str:
    """Fold a name for comparison. A file's key keeps its dot, so that no folder is taken for a file."""
    stem = MEDIA.sub("", name)
    return fold_path_name(stem) + ("" if stem == name else ".")


def placeholders(folders: Iterable[str]) -> dict[str, str]:
    """Give each model's folder that cannot be read a numbered name, by which the report can speak of it."""
    taken = set(folders)
    free_names = (name for name in map(_PLACEHOLDER.format, count(1)) if name not in taken)
    return {folder: next(free_names) for folder in sorted(taken) if is_unreadable(folder)}


def is_placeholder(name: str) -> bool:
    return bool(_ANY_PLACEHOLDER.fullmatch(name))


def require_names(report: Report, advice: str) -> None:
    """Refuse to go on while a model's name is unknown. `advice` is a sentence that says how to give it."""
    unnamed = dict.fromkeys(model.name for model in report.models if model.needs_name and model.matched)
    if unnamed:
        raise RefusalError(f"The name of {' and '.join(unnamed)} cannot be read. {advice}")
