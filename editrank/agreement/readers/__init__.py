"""Reading rated sets. Each format has a module, and `open_set` tells them apart by their files and columns."""

from pathlib import Path

from editrank.agreement.readers import editreward, folder, genai, hub, imagenhub, pair_table
from editrank.agreement.sets import RatedSet
from editrank.cases.tables.columnar import columns_of, data_files
from editrank.cases.tables.reader import contents_of
from editrank.cases.tables.text_files import TABLE_SUFFIXES
from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.protocols.base import Protocol

#: The public sets that can be named, each with the function that downloads it. All of them hold pictures.
KNOWN_SETS = {"imagenhub": imagenhub.download, "genai-bench": genai.download, "editreward-bench": editreward.download}


def open_set(
    name: str, scratch: Path, downloads: Path, protocol: Protocol | None = None, encoding: str | None = None
) -> RatedSet:
    """Read the known set, the folder or the table that `name` means.

    Pictures that lie inside data files are written to `scratch`. `protocol` says whether the outputs are pictures
    or videos, and which dimensions the ratings are matched to. `encoding` is that of the set's CSV files.
    """
    path = Path(name)
    if not path.exists():
        path = _download(name, downloads, protocol)

    if path.is_file() and path.suffix.lower() in TABLE_SUFFIXES:
        if pair_table.recognises(path, encoding):
            return pair_table.read(path, protocol.medium if protocol else Kind.IMAGE, encoding)
        return folder.read(path.parent, path, protocol, encoding)

    if path.is_dir():
        if ratings := folder.find_ratings(path):
            return folder.read(path, ratings, protocol, encoding)
        if imagenhub.rater_files(path):
            return imagenhub.read(path, scratch, encoding)

    files = data_files(path)
    for reader in (genai, editreward):
        readable = [file for file in files if columns_of(file).keys() >= reader.COLUMNS]
        if readable:
            rated: RatedSet = reader.read(hub.evaluation_split(readable, reader.SPLIT), scratch)
            return rated

    raise RefusalError(
        f"{name} holds no {' or '.join(folder.RATINGS)}, and no files of {', '.join(KNOWN_SETS)}. {contents_of(path)}"
    )


def _download(name: str, downloads: Path, protocol: Protocol | None) -> Path:
    key = name.lower()
    if key not in KNOWN_SETS:
        raise RefusalError(f"{name} is no file or folder, and none of the known sets: {', '.join(KNOWN_SETS)}.")
    if protocol and protocol.medium != Kind.IMAGE:
        raise RefusalError(f"{name} holds pictures, and the protocol {protocol.key} judges videos.")
    return KNOWN_SETS[key](downloads / key)
