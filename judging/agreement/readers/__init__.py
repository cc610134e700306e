"""One module a format. `open_set` tells them apart by their files and columns."""

from pathlib import Path

from benchmarks.errors import RefusalError
from benchmarks.importers.columnar import columns_of, data_files
from benchmarks.importers.contents import contents_of
from benchmarks.importers.tables import TABLE_SUFFIXES
from judging.agreement.readers import editreward, folder, genai, hub, imagenhub, pair_table
from judging.agreement.sets import RatedSet

KNOWN_SETS = {"imagenhub": imagenhub.download, "genai-bench": genai.download, "editreward-bench": editreward.download}


def open_set(name: str, scratch: Path, downloads: Path) -> RatedSet:
    """`name` is a known set, a folder or a table. Pictures that lie inside data files are written to `scratch`."""
    path = Path(name)
    if not path.exists():
        if name.lower() not in KNOWN_SETS:
            raise RefusalError(f"{name} is no file or folder, and none of the known sets: {', '.join(KNOWN_SETS)}.")
        path = KNOWN_SETS[name.lower()](downloads / name.lower())
    if path.suffix.lower() in TABLE_SUFFIXES and path.is_file():
        return pair_table.read(path) if pair_table.recognises(path) else folder.read(path.parent, path)
    if path.is_dir() and (ratings := folder.find_ratings(path)):
        return folder.read(path, ratings)
    if path.is_dir() and imagenhub.rater_files(path):
        return imagenhub.read(path, scratch)
    files = data_files(path)
    for reader in (genai, editreward):
        if fitting := [file for file in files if columns_of(file).keys() >= reader.COLUMNS]:
            rated: RatedSet = reader.read(hub.evaluation_split(fitting, reader.SPLIT), scratch)
            return rated
    raise RefusalError(
        f"{name} holds no {' or '.join(folder.RATINGS)}, and no files of {', '.join(KNOWN_SETS)}. {contents_of(path)}"
    )
