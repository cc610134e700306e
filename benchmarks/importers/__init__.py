"""Readers of benchmark sources. A module here that defines `IMPORTER` is known by its name."""

import importlib
import pkgutil
from collections import Counter
from functools import cache
from pathlib import Path

from benchmarks import hub
from benchmarks.errors import RefusalError
from benchmarks.importers import folder as plain
from benchmarks.importers.records import Dataset
from benchmarks.importers.snapshot import Importer, Snapshot
from benchmarks.languages import language_name


@cache
def all_importers() -> dict[str, Importer]:
    modules = {info.name: importlib.import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__)}
    return {name: module.IMPORTER for name, module in modules.items() if hasattr(module, "IMPORTER")}


def read_source(source: str, downloads: Path, progress: hub.Progress) -> list[Dataset]:
    """A folder, or else a known name. A download goes on where an earlier one stopped."""
    folder, name = Path(source).expanduser(), source.lower().replace("-", "")
    if folder.is_dir() and (found := read_any(folder)):
        return found
    if importer := all_importers().get(name) or all_importers().get(name.removesuffix("bench")):
        folder = hub.download_dataset(importer.repo, downloads / importer.repo.replace("/", "--"), progress=progress)
        for url in importer.also:
            hub.download_file(url, folder / url.rpartition("/")[2])
        if not (snapshot := Snapshot(folder, importer.columns)).tables:
            raise RefusalError(f"The download of {importer.repo} has no table with {', '.join(importer.columns)}.")
        return importer.read(snapshot)
    known = ", ".join(all_importers())
    if folder.is_dir():
        raise RefusalError(f"{folder} holds none of {', '.join(plain.TABLES)}, and is no download of {known}.")
    raise RefusalError(f"{source} is not a folder, and not one of the known benchmarks: {known}.")


def read_any(folder: Path) -> list[Dataset]:
    """Empty where the folder is in no format that we know."""
    if plain.tables_in(folder):
        return [plain.read_dataset(folder)]
    for importer in all_importers().values():
        if (snapshot := Snapshot(folder, importer.columns)).tables:
            if not (found := [dataset for dataset in importer.read(snapshot) if dataset.records]):
                raise RefusalError(f"{snapshot.tables[0].name} holds no cases.")
            return found
    return []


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
