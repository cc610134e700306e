"""Readers of benchmark sources. A module here that defines `IMPORTER` is known by its name."""

import importlib
import pkgutil
from collections import Counter
from collections.abc import Collection
from functools import cache
from pathlib import Path

from benchmarks import hub
from benchmarks.errors import RefusalError
from benchmarks.importers import folder as plain
from benchmarks.importers.archives import is_archive, unpacked_copy
from benchmarks.importers.contents import contents_of
from benchmarks.importers.records import Dataset
from benchmarks.importers.snapshot import DEPTH, Importer, Snapshot, files_in
from benchmarks.importers.start_and_end import NoPictureError
from benchmarks.languages import language_name

#: An archive adds a folder for its name, and often has one or two of its own on top.
_UNPACKED_DEPTH = DEPTH + 4


@cache
def all_importers() -> dict[str, Importer]:
    modules = {info.name: importlib.import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__)}
    return {name: module.IMPORTER for name, module in modules.items() if hasattr(module, "IMPORTER")}


def read_source(source: str, downloads: Path, progress: hub.Progress, encoding: str | None = None) -> list[Dataset]:
    """A folder, or else a known name. A download goes on where an earlier one stopped."""
    folder, name = Path(source).expanduser(), source.lower().replace("-", "")
    if folder.is_dir() and plain.tables_in(folder):
        return [plain.read_dataset(folder, encoding)]
    if encoding:
        raise RefusalError(f"--encoding is for a folder with one of {', '.join(plain.TABLES)}, and {source} is none.")
    if folder.is_dir() and (found := _read_known(folder, all_importers().values(), downloads, progress)):
        return found

    if importer := all_importers().get(name) or all_importers().get(name.removesuffix("bench")):
        folder = hub.download_dataset(importer.repo, downloads / importer.repo.replace("/", "--"), progress=progress)
        for url in importer.also:
            hub.download_file(url, folder / url.rpartition("/")[2])
        if found := _read_known(folder, [importer], downloads, progress):
            return found
        columns = ", ".join(importer.columns)
        raise RefusalError(f"The download of {importer.repo} has no table with {columns}. {contents_of(folder)}")

    known = ", ".join(all_importers())
    if folder.is_dir():
        expected = f"{folder} holds none of {', '.join(plain.TABLES)}, and is no download of {known}."
        raise RefusalError(f"{expected} {contents_of(folder)}")
    raise RefusalError(f"{source} is not a folder, and not one of the known benchmarks: {known}.")


def read_any(folder: Path) -> list[Dataset]:
    """Empty where the folder is in no format that we know."""
    if plain.tables_in(folder):
        return [plain.read_dataset(folder)]
    return _read_loose(folder, all_importers().values())[0]


def _read_known(
    folder: Path, importers: Collection[Importer], downloads: Path, progress: hub.Progress
) -> list[Dataset]:
    """Archives in the folder are unpacked only if the loose files are not enough."""
    has_archives = any(map(is_archive, files_in(folder)))
    try:
        found, missing = _read_loose(folder, importers)
    except NoPictureError:
        if not has_archives:
            raise
        found, missing = [], []

    if has_archives and (missing or not found):
        folder = unpacked_copy(folder, downloads / "unpacked", progress)
        found, missing = _read_loose(folder, importers, _UNPACKED_DEPTH)
    if missing:
        others = f", nor are {len(missing) - 1:,} other sources" if missing[1:] else ""
        raise RefusalError(f"{missing[0]} is not there{others}. {contents_of(folder)}")
    return found


def _read_loose(folder: Path, importers: Collection[Importer], depth: int = DEPTH) -> tuple[list[Dataset], list[str]]:
    """The data sets of the first importer that knows a table here, and the sources that they name in vain."""
    for importer in importers:
        if (snapshot := Snapshot(folder, importer.columns, depth)).tables:
            if not (found := [dataset for dataset in importer.read(snapshot) if dataset.records]):
                raise RefusalError(f"{snapshot.tables[0].name} holds no cases.")
            return found, snapshot.missing
    return [], []


def count_warning(dataset: Dataset) -> str:
    """Empty where the cases are as many as the authors published."""
    counts = Counter((case.language, case.category) for case in dataset.records)
    differences = []
    for language, published in dataset.published.items():
        found = {category: count for (one, category), count in counts.items() if one == language}
        if (total := sum(found.values())) != sum(published.values()):
            differences.append(f"{total:,} cases in {language_name(language)} for their {sum(published.values()):,}")
        elif odd := [key for key, count in published.items() if key and found.get(key, 0) != count]:
            differences.append(
                f"{found.get(odd[0], 0)} cases of {odd[0]} in {language_name(language)} for their {published[odd[0]]}"
            )
    return (
        f"This is not the set that the authors published: it has {', and '.join(differences)}." if differences else ""
    )
