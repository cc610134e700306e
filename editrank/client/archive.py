"""Pack an upload's usable outputs into a zip in our own layout, while it is sent.

No other file leaves the researcher's machine.
"""

import hashlib
from collections.abc import Iterator

from zipstream import ZipStream

from editrank.cases.layout import output_path
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.media.facts import Kind
from editrank.outputs.bundles import Bundle
from editrank.outputs.paths import MEDIA
from editrank.outputs.report import Match, Report


class StreamedArchive:
    """A zip of a report's matched files. It is never stored, and is made again for each pass over it."""

    def __init__(self, bundle: Bundle, report: Report, kind: Kind) -> None:
        self._bundle = bundle
        self._files: dict[str, Match] = {}
        for model in report.models:
            for match in model.matched:
                path = _path_in_zip(model.name, match, kind)
                if path in self._files:
                    raise RefusalError("Two models' names differ only by a slash or a leading dot. Rename one.")
                self._files[path] = match

        #: The zip's size in bytes. Nothing is compressed, so it is known before any file is read.
        self.size = len(self._zip())
        #: This is the same for the same files, so that a later run can resume this one's upload.
        self.digest = digest([[path, match.sha256] for path, match in self._files.items()])

    def pieces(self, offset: int, size: int) -> Iterator[bytes]:
        """Yield the zip's bytes from `offset` on. Each piece but the last has at least `size` bytes."""
        bytes_to_skip = offset
        piece = bytearray()
        for data in self._zip():
            skipped = min(bytes_to_skip, len(data))
            bytes_to_skip -= skipped
            piece += data[skipped:]
            if len(piece) >= size:
                yield bytes(piece)
                piece.clear()
        yield bytes(piece)

    def _zip(self) -> ZipStream:
        archive = ZipStream(sized=True)
        for path, match in self._files.items():
            archive.add(self._content(match), path, size=match.size)
        return archive

    def _content(self, match: Match) -> Iterator[bytes]:
        """Yield one file's bytes, and refuse it if they are not those that were checked."""
        hasher = hashlib.sha256()
        bytes_left = match.size
        with self._bundle.members[match.member].open() as stream:
            while bytes_left:
                data = stream.read(min(bytes_left, 2**18))
                if not data:
                    break
                hasher.update(data)
                bytes_left -= len(data)
                yield data

        if hasher.hexdigest() != match.sha256:
            raise RefusalError(f"{match.path} has changed since it was checked. Try again.")


def _path_in_zip(model: str, match: Match, kind: Kind) -> str:
    extension = MEDIA.search(match.path)
    suffix = extension[1] if extension else f".{kind.suffix}"

    target = match.target
    return output_path(model, target.category, f"{target.stem}{suffix}", target.language)
