"""The usable outputs as a zip in our own layout, made while it is sent. Nothing else leaves the machine."""

import hashlib
import re
from collections.abc import Iterator

from zipstream import ZipStream

from benchmarks.errors import RefusalError
from benchmarks.hashing import digest
from benchmarks.media.facts import Kind
from leaderboard.intake.members import Bundle
from leaderboard.intake.paths import MEDIA
from leaderboard.intake.report import Match, Report


class StreamedArchive:
    def __init__(self, bundle: Bundle, report: Report, kind: Kind) -> None:
        self._bundle = bundle
        self._files = {_path(model.name, match, kind): match for model in report.models for match in model.matched}
        if len(self._files) < sum(len(model.matched) for model in report.models):
            raise RefusalError("Two models' names differ only by a slash or a leading dot. Rename one.")
        self.size = len(self._zip())
        #: The same for the same files, so that a later run can go on with this one's upload.
        self.digest = digest([[path, match.sha256] for path, match in self._files.items()])

    def pieces(self, offset: int, size: int) -> Iterator[bytes]:
        piece = bytearray()
        for data in self._zip():
            skipped = min(offset, len(data))
            offset -= skipped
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
        hasher, left = hashlib.sha256(), match.size
        with self._bundle.members[match.member].open() as stream:
            while left and (data := stream.read(min(left, 2**18))):
                hasher.update(data)
                left -= len(data)
                yield data
        if hasher.hexdigest() != match.sha256:
            raise RefusalError(f"{match.path} has changed since it was checked. Try again.")


def _path(model: str, match: Match, kind: Kind) -> str:
    target, found = match.target, MEDIA.search(match.path)
    folder, suffix = re.sub(r"^\.|[/\\]", "-", model), found[1] if found else f".{kind.suffix}"
    return f"outputs/{folder}/images/{target.category}/{target.language}/{target.stem}{suffix}"
