"""Getting a benchmark's cases from a folder or from the hub.

A published benchmark's importer is known by the name of its folder in `editrank/known/`. Other packages add one
through the entry point group `editrank.importers`.
"""

import glob
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint
from pathlib import Path, PurePosixPath

from editrank import hub
from editrank.cases.copies import Unpack, read_copy
from editrank.cases.files import files_in
from editrank.cases.folder import TABLES, check_one_split, read_tables, tables_in
from editrank.cases.languages import language_name
from editrank.cases.options import ABOUT_FILE, NO_OPTIONS, TableOptions, as_flags, in_about_file
from editrank.cases.records import Dataset
from editrank.cases.snapshot import Importer, Snapshot
from editrank.cases.tables import columnar
from editrank.cases.tables.reader import candidate_tables, contents_of, in_split, is_table
from editrank.cases.unpacking import is_archive, unpacked_copy
from editrank.discovery import Registry, blaming_plugin, known_modules, with_plugins
from editrank.errors import RefusalError
from editrank.progress import Progress
from editrank.protocols.files import PROTOCOL_FILE

_HUB_NAME = re.compile(r"(?:hf:|https://huggingface\.co/datasets/)?(\w[\w.-]*/\w[\w.-]*)/?", re.ASCII)
#: How `count_warning` begins.
NOT_THE_PUBLISHED_SET = "This is not the set that the authors published"


@cache
def all_importers() -> Registry[Importer]:
    """Every importer by its name. The built-in ones come first, and are the first to be tried on a folder."""
    built_in: dict[str, Importer] = {}
    for name, module in known_modules("importer").items():
        built_in |= {name: module.IMPORTER, **module.IMPORTER.other_wordings}
    return with_plugins("editrank.importers", Importer, built_in, _prepare_plugin)


def _prepare_plugin(entry: EntryPoint, importer: Importer) -> Importer:
    if not importer.columns:
        raise RefusalError("An importer must name the columns by which its table is known.")

    def read(snapshot: Snapshot) -> list[Dataset]:
        with blaming_plugin(entry):
            return list(importer.read(snapshot))

    return replace(importer, read=read)


def read_source(source: str, downloads: Path, progress: Progress, options: TableOptions = NO_OPTIONS) -> list[Dataset]:
    """Read the benchmarks in `source`, which is tried in this order:

    1. A copy of a known benchmark: its folder, its table or its archive.
    2. Any other table of cases, or a folder in our own format.
    3. The name of a known benchmark, or of its data set. It is downloaded, going on where an earlier download stopped.
    4. A folder with any other table.
    5. The name of any data set on the hub.
    """
    path = Path(source).expanduser()
    is_table_file = path.is_file() and is_table(path)
    may_be_copy = path.is_dir() or is_table_file or (path.is_file() and is_archive(path))
    if may_be_copy and (datasets := read_copy(path, all_importers(), options, _unpacker(downloads, progress))):
        return datasets
    if is_table_file or (path.is_dir() and tables_in(path)):
        return [read_tables(path, options)]

    if not options.given and (name := _importer_name(source)):
        return _download_and_read(name, downloads, progress)
    if path.is_dir() and candidate_tables(path):
        return [read_tables(path, options)]
    if not path.exists() and (repo := repo_named(source)):
        return _read_from_hub(repo, downloads, progress, options)
    raise RefusalError(_why_not_a_source(source, options))


def _why_not_a_source(source: str, options: TableOptions) -> str:
    folder = Path(source).expanduser()
    our_tables = ", ".join(TABLES)
    known_names = ", ".join(all_importers())

    if options.given and (folder.exists() or is_known_name(source)):
        given = options.advice(**options.given)
        return f"{source} has no table such as {TABLES[0]}, so this cannot be used: {given}"
    if folder.is_file() and is_archive(folder):
        return f"{source} holds none of the known benchmarks: {known_names}. Unpack it, and name the folder."
    if folder.is_dir():
        return f"{folder} holds none of {our_tables}, and is no download of {known_names}. {contents_of(folder)}"
    return f"{source} is not a folder, and not one of the known benchmarks: {known_names}."


def read_any(folder: Path, options: TableOptions = NO_OPTIONS, *, needs_pictures: bool = False) -> list[Dataset]:
    """Read a folder without downloading or unpacking anything. The list is empty if it holds no table.

    With `needs_pictures`, a known benchmark that lacks some is refused at once, and not when one is opened.
    """
    if datasets := read_copy(folder, all_importers(), options, needs_pictures=needs_pictures):
        return datasets
    return [read_tables(folder, options)] if candidate_tables(folder) else []


def is_known_name(name: str) -> bool:
    """Whether a name is that of a benchmark which can be downloaded."""
    return _importer_name(name) is not None


def _importer_name(spelling: str) -> str | None:
    """Find the name of an importer from a spelling such as "GEdit-Bench" for `gedit`, or "RISE" for `risebench`."""
    importers = all_importers()
    names = [*importers, *importers.problems]
    fitting = [name for name in names if name == spelling]
    if not fitting:
        fitting = [name for name in names if _short_name(name) == _short_name(spelling)]
    if not fitting:
        return None
    if fitting[0] not in importers:
        raise RefusalError(importers.problems[fitting[0]])
    return fitting[0]


def _short_name(name: str) -> str:
    """Drop what people spell in several ways, so that "KRIS-Bench" and "krisbench" both give "kris"."""
    return re.sub(r"[-_ ]|bench", "", name.lower())


def _unpacker(downloads: Path, progress: Progress) -> Unpack:
    return lambda folder, only: unpacked_copy(folder, downloads / "unpacked", progress, only)


def _destination(repo: str, downloads: Path) -> Path:
    return downloads / repo.replace("/", "--")


def _download_and_read(name: str, downloads: Path, progress: Progress) -> list[Dataset]:
    importer = all_importers()[name]
    # Each wording has a folder of its own, so that its table is never taken for the other's.
    destination = _destination(f"{importer.repo}/{name}" if importer.wording else importer.repo, downloads)

    patterns = ["*"]
    if importer.needs or not columnar.is_installed():
        paths = hub.dataset_files(importer.repo, destination)
        needed = importer.needs(paths) if importer.needs else paths
        if not needed:
            raise RefusalError(f"The data set {importer.repo} no longer has the files of {name}. See {importer.url}.")
        columnar.check_installed_for(needed)  # Say so before a long download, and not after it.
        if len(needed) < len(paths):
            patterns = list(map(glob.escape, needed))

    folder = hub.download_dataset(importer.repo, destination, patterns, progress)
    for url in importer.also:
        file_name = url.rpartition("/")[2]
        hub.download_file(url, folder / file_name)

    datasets = read_copy(folder, {name: importer}, NO_OPTIONS, _unpacker(downloads, progress), is_download=True)
    if not datasets:
        if unreadable := Snapshot(folder, importer.columns).unreadable:
            raise unreadable[0]
        columns = ", ".join(importer.columns)
        raise RefusalError(f"The download of {importer.repo} has no table with {columns}. {contents_of(folder)}")
    return datasets


def count_warning(dataset: Dataset) -> str:
    """A warning if the numbers of cases differ from those that the authors published. Otherwise it is empty."""
    differences = []
    for language, published_counts in dataset.published.items():
        counts = Counter(case.category for case in dataset.records if case.language == language)
        if difference := _first_difference(counts, published_counts, language):
            differences.append(difference)

    if not differences:
        return ""
    return f"{NOT_THE_PUBLISHED_SET}: it has {', and '.join(differences)}."


def _first_difference(counts: Counter[str], published_counts: Mapping[str, int], language: str) -> str:
    """Describe the first difference in one language: in the total, or else in a category."""
    published_total = sum(published_counts.values())
    if counts.total() != published_total:
        return f"{_cases(counts.total())} in {language_name(language)} for their {published_total:,}"

    for category, published_count in published_counts.items():
        if category and counts[category] != published_count:
            return f"{_cases(counts[category])} of {category} in {language_name(language)} for their {published_count}"
    return ""


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count:,} cases"


def repo_named(source: str) -> str | None:
    """Read `owner/name`, `hf:owner/name` or a data set's address. A path below a local folder is none of them."""
    match = _HUB_NAME.fullmatch(source)
    if not match or Path(source.partition("/")[0]).is_dir():
        return None
    return match[1]


def _read_from_hub(repo: str, downloads: Path, progress: Progress, options: TableOptions) -> list[Dataset]:
    """A known benchmark's data set goes to its importer, which knows the files to take."""
    name = next((name for name, importer in all_importers().items() if importer.repo.lower() == repo.lower()), None)
    if not name:
        return _read_hub_dataset(repo, downloads, progress, options)

    first, *others = _download_and_read(name, downloads, progress)
    if options.given:
        notice = f"{repo} is the published benchmark {name}, so these were not used: {', '.join(options.given)}."
        first = replace(first, notices=[*first.notices, notice])
    return [first, *others]


def _read_hub_dataset(repo: str, downloads: Path, progress: Progress, options: TableOptions) -> list[Dataset]:
    """Download the data set, or only the files of the wanted split, and read its table."""
    if options.wording is in_about_file:  # Nobody can put a file beside a table on the hub.
        options = replace(options, wording=lambda given: f"editrank import_benchmark {repo} {as_flags(given)}")

    destination = _destination(repo, downloads)
    patterns = _wanted_files(repo, destination, options)
    folder = hub.download_dataset(repo, destination, patterns, progress)

    has_shards = any(path.suffix in columnar.SUFFIXES for path in candidate_tables(folder))
    if not has_shards and any(map(is_archive, files_in(folder))):
        folder = unpacked_copy(folder, downloads / "unpacked", progress)
    if not candidate_tables(folder):
        raise RefusalError(f"The data set {repo} has no table. {contents_of(folder)}")

    if datasets := read_copy(folder, all_importers(), options):  # Somebody else's upload of a known benchmark.
        return datasets

    dataset = read_tables(folder, options)
    name = repo.partition("/")[2]
    about = {"name": name, "url": f"https://huggingface.co/datasets/{repo}", **dataset.about}
    return [replace(dataset, slug=name, about=about)]


def _wanted_files(repo: str, destination: Path, options: TableOptions) -> list[str]:
    """A split's shards or archives hold its pictures too. Any other table may name pictures anywhere."""
    names = hub.dataset_files(repo, destination)
    columnar.check_installed_for(names)

    paths = list(map(PurePosixPath, names))
    whole_files = [path for path in paths if path.suffix in (*columnar.SUFFIXES, ".zip", ".tar", ".gz", ".tgz")]
    of_split = [path for path in paths if options.split and in_split(path, options.split)]
    if not of_split:
        check_one_split(repo, whole_files, options)
    if set(of_split).isdisjoint(whole_files):
        return ["*"]
    return [ABOUT_FILE, PROTOCOL_FILE, *(glob.escape(str(path)) for path in of_split)]
