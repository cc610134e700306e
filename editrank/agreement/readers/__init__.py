"""Reading rated sets. `open_set` tells their formats apart by their files and columns."""

from pathlib import Path

from editrank.agreement.readers import folder
from editrank.agreement.readers.public_sets import KNOWN_SETS, download_set, rater_files, read_imagenhub, read_shards
from editrank.agreement.readers.tables import encoding_of, read_pairs
from editrank.agreement.sets import RatedSet
from editrank.cases.tables.reader import contents_of, has_columns
from editrank.cases.tables.text_files import TABLE_SUFFIXES
from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.protocols.base import Protocol


def open_set(
    name: str, scratch: Path, downloads: Path, protocol: Protocol | None = None, encoding: str | None = None
) -> RatedSet:
    """Read the known set, the folder or the table that `name` means.

    Pictures that lie inside data files are written to `scratch`. `protocol` says whether the outputs are pictures
    or videos, and which dimensions the ratings are matched to. `encoding` is that of the set's CSV files.
    """
    path = Path(name)
    if not path.exists():
        path = download_set(name, downloads, protocol)

    if path.is_file() and path.suffix.lower() in TABLE_SUFFIXES:
        if has_columns(path, ["preference"], encoding_of(path, encoding)):
            return read_pairs(path, protocol.medium if protocol else Kind.IMAGE, encoding)
        return folder.read(path.parent, path, protocol, encoding)

    if path.is_dir():
        if ratings := folder.find_ratings(path):
            return folder.read(path, ratings, protocol, encoding)
        if rater_files(path):
            return read_imagenhub(path, scratch, encoding)

    if rated := read_shards(path, scratch):
        return rated

    raise RefusalError(
        f"{name} holds no {' or '.join(folder.RATINGS)}, and no files of {', '.join(KNOWN_SETS)}. {contents_of(path)}"
    )
